// A directory of archives that pmlogger_daily has been through: four invented days of a job that
// takes 19 samples a second, and today's, which is still being written.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { scenario } from "../suite.js";
import { api, drag, openDashboard, place, samples, until } from "./page.js";

const [MINUTE, HOUR] = [60_000, 3_600_000];
const at = (hours) => Date.parse("2026-03-14T00:00Z") + hours * HOUR;
const ALL = `span=${at(0)}-${at(96)}`;

scenario("it opens on today's job, and is the same after the rotation", async (open) => {
  const tab = await openDashboard(open);
  await tab.until(".flame", "spin");
  const [from, to] = (await place(tab)).span.split("-").map(Number);
  assert.equal(to - from, 24 * HOUR);
  const { cpu, notes } = await api(`timeline?from=${at(0)}&to=${at(96)}`);
  const earlier = JSON.parse(readFileSync("before.json"));
  assert.deepEqual({ cpu, notes }, { cpu: earlier.cpu, notes: [] });
  const gaps = cpu.user.flatMap((value, i) => (value === null ? (96 * i) / cpu.user.length : []));
  assert.ok(gaps[0] >= 54 && gaps.at(-1) < 60 && gaps.length > 85, `${gaps}`);
});

scenario("a range across midnight has every sample, and its heat map", async (open) => {
  const range = `from=${at(24) - 5 * MINUTE}&to=${at(24) + 5 * MINUTE}`;
  const tab = await openDashboard(open, `${ALL}&${range}`);
  assert.equal(await samples(tab), 19 * 600);
  assert.equal(await tab.text(".notes"), "");
  await tab.until(".heat figcaption", "drag from one cell");
  const { counts } = await api(`heat?${range}`);
  assert.equal(Math.round(counts.reduce((sum, count) => sum + count)), 19 * 600);
  assert.equal((await tab.page.$$(".lanes i")).length, 2);
  assert.equal((await tab.page.$$(".jobs a")).length, 1);
});

scenario("days are dragged out and compared, and an outage is told", async (open) => {
  const tab = await openDashboard(open, ALL);
  assert.equal(await samples(tab), 19 * 300);
  const choose = async (from, to) => {
    await drag(tab, ".timeline .plot", [from / 96, 0.3], [to / 96, 0.3]);
    const range = await place(tab);
    return (19 * (range.to - range.from)) / 1000;
  };
  const wanted = await choose(22, 26);
  await until(async () => (await samples(tab)) === wanted);
  await tab.pressButton("Compare");
  await choose(70, 74);
  await tab.until(".flamegraph header", "Shares, against");
  await tab.pressButton("End comparison");

  await choose(52, 56);
  await tab.until(".notes", "has a gap");
  await choose(55, 59);
  await tab.until(".pane", "Not in the archive");
  assert.doesNotMatch(await tab.text(".pane"), /yet/);
});

scenario("a metric is drawn and asked about over all of them", async (open) => {
  const tab = await openDashboard(open, `${ALL}&metric=kernel.all.cpu.user&why=1`);
  await tab.until(".why", "Nothing stands out");
  const { series } = await api(`timeline?metric=kernel.all.cpu.user&from=${at(0)}&to=${at(96)}`);
  const peak = series.values.slice(0, 360).indexOf(Math.max(...series.values.slice(0, 360)));
  assert.ok(Math.abs(peak / 15 - 15) < 0.5, `the first day's peak is at ${peak / 15} h`);
  assert.deepEqual(new Set(series.values.slice(54 * 15, 60 * 15)), new Set([null]));
});
