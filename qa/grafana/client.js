// A client of Pyroscope's QuerierService that shares nothing with the server: the Connect project's
// own library, and a description of the fields that Grafana's data source uses.
import { create, createFileRegistry } from "@bufbuild/protobuf";
import {
  FieldDescriptorProto_Type as Type,
  FileDescriptorProtoSchema,
} from "@bufbuild/protobuf/wkt";
import { createClient } from "@connectrpc/connect";
import { createConnectTransport } from "@connectrpc/connect-node";

// Each field is NUMBER:NAME:TYPE, with * after the type if it is repeated.
const TIMES = (first) => `${first}:start:int64 ${first + 1}:end:int64`;
const QUESTION = `1:profile_typeID:string 2:label_selector:string ${TIMES(3)}`;
const MESSAGES = {
  AskTypes: TIMES(1),
  Types: "1:profile_types:ProfileType*",
  ProfileType: "1:ID:string 2:name:string 4:sample_type:string 5:sample_unit:string",
  AskNames: `1:matchers:string* ${TIMES(2)}`,
  AskValues: `1:name:string 2:matchers:string* ${TIMES(3)}`,
  Names: "1:names:string*",
  AskSets: `1:matchers:string* 2:label_names:string* ${TIMES(3)}`,
  Sets: "2:labels_set:Set*",
  Set: "1:labels:Pair*",
  Pair: "1:name:string 2:value:string",
  AskSeries: `${QUESTION} 5:group_by:string* 6:step:double 9:limit:int64`,
  AllSeries: "1:series:OneSeries*",
  OneSeries: "1:labels:Pair* 2:points:Point*",
  Point: "1:value:double 2:timestamp:int64",
  AskStacks: `${QUESTION} 5:max_nodes:int64`,
  AskDiff: "1:left:AskStacks 2:right:AskStacks",
  Stacks: "1:flamegraph:Graph",
  Graph: "1:names:string* 2:levels:Level* 3:total:int64 5:leftTicks:int64 6:rightTicks:int64",
  Level: "1:values:int64*",
};
const METHODS = {
  ProfileTypes: ["AskTypes", "Types"],
  LabelNames: ["AskNames", "Names"],
  LabelValues: ["AskValues", "Names"],
  Series: ["AskSets", "Sets"],
  SelectSeries: ["AskSeries", "AllSeries"],
  SelectMergeStacktraces: ["AskStacks", "Stacks"],
  Diff: ["AskDiff", "Stacks"],
};

function describeField(text) {
  const [number, name, type] = text.replace("*", "").split(":");
  const scalar = Type[type.toUpperCase()];
  return {
    name,
    jsonName: name.replace(/_(.)/g, (_, letter) => letter.toUpperCase()),
    number: Number(number),
    label: text.endsWith("*") ? 3 : 1,
    ...(scalar ? { type: scalar } : { type: Type.MESSAGE, typeName: `.querier.v1.${type}` }),
  };
}

const file = create(FileDescriptorProtoSchema, {
  name: "client.proto",
  package: "querier.v1",
  syntax: "proto3",
  messageType: Object.entries(MESSAGES).map(([name, fields]) => ({
    name,
    field: fields.split(" ").map(describeField),
  })),
  service: [
    {
      name: "QuerierService",
      method: Object.entries(METHODS).map(([name, [input, output]]) => ({
        name,
        inputType: `.querier.v1.${input}`,
        outputType: `.querier.v1.${output}`,
      })),
    },
  ],
});

export function connect(baseUrl, token, useBinaryFormat) {
  const authorize = (next) => (request) => {
    request.header.set("Authorization", `Bearer ${token}`);
    return next(request);
  };
  return createClient(
    createFileRegistry(file, () => undefined).getService("querier.v1.QuerierService"),
    createConnectTransport({
      baseUrl,
      httpVersion: "1.1",
      useBinaryFormat,
      jsonOptions: { ignoreUnknownFields: true },
      interceptors: [authorize],
    }),
  );
}

// The bars depth first, as Grafana's data source hands them to the panel. It finds a bar's parent
// by where the bar lies, so this does too.
export function depthFirst({ names, levels }) {
  const rows = levels.map(({ values }, level) => {
    const bars = [];
    for (let i = 0, end = 0; i < values.length; i += 4) {
      const [gap, value, self, name] = values.slice(i, i + 4).map(Number);
      bars.push({ level, start: end + gap, value, self, label: names[name], callees: [] });
      end += gap + value;
    }
    return bars;
  });
  for (const bar of rows.slice(1).flat()) {
    const holds = ({ start, value }) =>
      start <= bar.start && bar.start + bar.value <= start + value;
    rows[bar.level - 1].find(holds).callees.push(bar);
  }
  const walk = (bar, callers) => [
    { ...bar, stack: callers.join(";") },
    ...bar.callees.flatMap((callee) => walk(callee, [...callers, callee.label])),
  ];
  return walk(rows[0][0], []);
}
