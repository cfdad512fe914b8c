// An MCP host on the official JavaScript SDKs: 1.x for 2025-11-25, and 2.x with tasks for 2026-07-28.
import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";

const [revision, bridge, ...args] = process.argv.slice(2);
const info = { name: "interop", version: "1" };
const capabilities = { elicitation: { form: {} } };

function elicit({ message }) {
  assert.match(message, /What is your name\?|Which jurisdiction applies\?/);
  return { action: "accept", content: { answer: message.includes("jurisdiction") ? "Delaware" : "Ada" } };
}

function transport(Stdio, Http) {
  return args.length ? new Stdio({ command: bridge, args }) : new Http(new URL(bridge));
}

// Each gives the client, a call that runs to its end, and one that is canceled after `begun`.
async function classic() {
  const { Client } = await import("@modelcontextprotocol/sdk/client/index.js");
  const { StdioClientTransport } = await import("@modelcontextprotocol/sdk/client/stdio.js");
  const { StreamableHTTPClientTransport } = await import("@modelcontextprotocol/sdk/client/streamableHttp.js");
  const { ElicitRequestSchema } = await import("@modelcontextprotocol/sdk/types.js");
  const client = new Client(info, { capabilities });
  client.setRequestHandler(ElicitRequestSchema, ({ params }) => elicit(params));
  await client.connect(transport(StdioClientTransport, StreamableHTTPClientTransport));
  const cancel = async (params, begun) => {
    const controller = new AbortController();
    const refused = assert.rejects(client.callTool(params, undefined, { signal: controller.signal }));
    await begun();
    controller.abort();
    await refused;
  };
  return { client, run: (params) => client.callTool(params), cancel };
}

async function modern() {
  const { Client, StreamableHTTPClientTransport } = await import("@modelcontextprotocol/client");
  const { StdioClientTransport } = await import("@modelcontextprotocol/client/stdio");
  const { TasksClientExtension } = await import("@modelcontextprotocol/client/ext/tasks");
  const tasks = new TasksClientExtension();
  const client = new Client(info, { capabilities, extensions: [tasks], versionNegotiation: { mode: "auto" } });
  await client.connect(transport(StdioClientTransport, StreamableHTTPClientTransport));
  assert.equal(client.getNegotiatedProtocolVersion(), revision);
  const run = async (params) => {
    const outcome = await tasks.callTool(params);
    if (outcome.kind === "result") {
      assert.match(params.name, /greet|ledger/, "the others take too long, or ask");
      return outcome.result;
    }
    const { taskId } = outcome.task;
    const onUpdate = async ({ inputRequests = {} }) => {
      for (const [key, request] of Object.entries(inputRequests)) {
        await tasks.update(taskId, { [key]: elicit(request.params) });
      }
    };
    const ended = await tasks.waitFor(taskId, { pollIntervalMs: 50, onUpdate });
    assert.equal(ended.status, "completed");
    return ended.result;
  };
  const cancel = async (params, begun) => {
    const { taskId } = (await tasks.callTool(params)).task;
    await begun();
    await tasks.cancel(taskId);
    assert.equal((await tasks.waitFor(taskId)).status, "cancelled");
  };
  return { client, run, cancel };
}

const { client, run, cancel } = await (revision === "2025-11-25" ? classic() : modern());

async function call(name, values) {
  const result = await run({ name, arguments: values });
  const [label, ...said] = result.content.map((block) => block.text);
  assert.match(label, /untrusted/);
  assert.equal(result.isError, false);
  return { ...result, said };
}

async function until(name, event) {
  while (!(await call("ledger", { text: name })).said.join().includes(event)) await sleep(50);
}

const checks = {
  async each_skill_is_a_tool() {
    const { tools } = await client.listTools();
    assert.deepEqual(tools.find((tool) => tool.name === "greet").inputSchema.required, ["text"]);
  },
  async direct_reply() {
    assert.deepEqual((await call("greet", { text: "Zoë" })).said, ["Hello, Zoë!"]);
  },
  async task() {
    assert.deepEqual((await call("work", { text: "0.5 it" })).said, ["Done with it."]);
  },
  async typed_skill() {
    assert.deepEqual((await call("double", { n: 1 })).structuredContent, { n: 2 });
  },
  async question() {
    assert.deepEqual((await call("interview", { text: "Hello" })).said, ["You are Ada."]);
  },
  async contract_review() {
    const url = "https://files.example/vendor.pdf";
    const request = { text: "Check this.", files: [{ url }], request_key: randomUUID() };
    const { structuredContent, said } = await call("contract_review", request);
    assert.deepEqual(structuredContent, { clauses: [7, 12], law: "Delaware", of: [url, "application/pdf"] });
    assert.equal(said.at(-1), "Two clauses are risky.");
  },
  async cancel_reaches_the_agent() {
    const name = randomUUID();
    await cancel({ name: "work", arguments: { text: `60 ${name}` } }, () => until(name, "begun"));
    await until(name, "canceled");
  },
};

for (const [name, check] of Object.entries(checks)) {
  const failure = await check().catch((error) => error);
  console.log(failure ? "FAILED" : "ok", name);
  if (failure) console.error(failure);
}
await client.close();
