// node speedscope.js FILE...: checks exports against the schema that speedscope ships.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { createRequire } from "node:module";
import Ajv from "ajv";

const schema = createRequire(import.meta.url)("speedscope/dist/release/file-format-schema.json");
const validate = new Ajv({ strict: false }).compile(schema);

assert.ok(!validate({}), "the schema takes anything");
for (const path of process.argv.slice(2)) {
  assert.ok(validate(JSON.parse(readFileSync(path))), JSON.stringify(validate.errors));
}
