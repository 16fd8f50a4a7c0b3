// Runs in the browser: Grafana's own flame graph component.
import { createDataFrame, createTheme, FieldType } from "@grafana/data";
import { FlameGraph } from "@grafana/flamegraph";
import { createElement } from "react";
import { createRoot } from "react-dom/client";

window.draw = (bars) => {
  const field = (name, type, config) => ({
    name,
    type,
    config,
    values: bars.map((bar) => bar[name]),
  });
  const data = createDataFrame({
    fields: [
      field("level", FieldType.number),
      field("value", FieldType.number, { unit: "ns" }),
      field("self", FieldType.number, { unit: "ns" }),
      field("label", FieldType.string),
    ],
  });
  const theme = createTheme();
  const box = document.body.appendChild(document.createElement("div"));
  document.body.style = `background: ${theme.colors.background.primary}; color: white; font: 14px sans-serif`;
  box.style.height = "760px";
  createRoot(box).render(createElement(FlameGraph, { data, getTheme: () => theme }));
};
