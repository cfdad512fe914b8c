// An agent on the official JavaScript SDK, on all three bindings. `../run` describes its contract.

import { log } from "node:console";
import { createPrivateKey, randomUUID } from "node:crypto";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { basename } from "node:path";
import { argv } from "node:process";
import { setTimeout as sleep } from "node:timers/promises";
import { promisify } from "node:util";

import * as a2a from "@a2a-js/sdk";
import * as sdk from "@a2a-js/sdk/server";
import * as http from "@a2a-js/sdk/server/express";
import { A2AService, grpcService, UserBuilder } from "@a2a-js/sdk/server/grpc";
import { Server, ServerCredentials } from "@grpc/grpc-js";
import express from "express";

const { AgentEvent } = sdk;
const contexts = new Map();

const say = (text) => ({ messageId: randomUUID(), role: "ROLE_AGENT", parts: [{ text }] });

function setState(bus, taskId, state, message) {
  const status = { state: `TASK_STATE_${state}`, message, timestamp: new Date().toISOString() };
  const event = { taskId, contextId: contexts.get(taskId), status };
  bus.publish(AgentEvent.statusUpdate(a2a.TaskStatusUpdateEvent.fromJSON(event)));
}

const skills = {
  async execute({ taskId, contextId, task, userMessage }, bus) {
    const { parts, metadata } = a2a.Message.toJSON(userMessage);
    const skill = metadata?.skillId;
    const add = (artifact, more) => {
      const event = { taskId, contextId, artifact, ...more };
      bus.publish(AgentEvent.artifactUpdate(a2a.TaskArtifactUpdateEvent.fromJSON(event)));
    };
    if (skill === "reply") {
      return bus.publish(AgentEvent.message(a2a.Message.fromJSON(say(parts[0].text))));
    }
    contexts.set(taskId, contextId);
    const submitted = { id: taskId, contextId, status: { state: "TASK_STATE_SUBMITTED" } };
    bus.publish(AgentEvent.task(task ?? a2a.Task.fromJSON(submitted)));
    setState(bus, taskId, "WORKING");
    if (skill === "interview") {
      return setState(bus, taskId, "INPUT_REQUIRED", say("What is your name?"));
    }
    if (skill === "countdown") {
      const start = Number(parts[0].text);
      for (let left = start; left > 0; left--) {
        const chunk = { artifactId: "count", parts: [{ text: `${left} ` }] };
        add(chunk, { append: left < start, lastChunk: left === 1 });
        await sleep(50);
        if (!contexts.has(taskId)) return;
      }
    } else {
      add({ artifactId: "echo", parts });
    }
    setState(bus, taskId, "COMPLETED");
  },

  async cancelTask(taskId, bus) {
    setState(bus, taskId, "CANCELED");
    contexts.delete(taskId);
  },
};

const app = express();
const listener = app.listen(0, "127.0.0.1");
await once(listener, "listening");
const url = `http://127.0.0.1:${listener.address().port}`;
const grpc = new Server();
const bind = promisify(grpc.bindAsync.bind(grpc));
const grpcPort = await bind("127.0.0.1:0", ServerCredentials.createInsecure());

const urls = { JSONRPC: `${url}/rpc`, "HTTP+JSON": `${url}/rest`, GRPC: `127.0.0.1:${grpcPort}` };
const card = a2a.AgentCard.fromJSON({
  name: "JavaScript peer",
  description: "Answers the checks, größtenteils.",
  version: "1",
  supportedInterfaces: Object.entries(urls).map(([protocolBinding, url]) => ({
    url,
    protocolBinding,
    protocolVersion: "1.0",
  })),
  capabilities: { streaming: true, pushNotifications: true },
  defaultInputModes: ["*/*"],
  defaultOutputModes: ["*/*"],
  skills: [{ id: "echo", name: "Echo", description: "Echoes.", tags: ["test"] }],
});
const key = createPrivateKey(readFileSync(`${argv[2]}/private.pem`));
const header = { alg: basename(argv[2]), kid: "interop", typ: "JOSE" };
const requestHandler = new sdk.DefaultRequestHandler(
  await a2a.generateAgentCardSignature(key, header)(card),
  new sdk.InMemoryTaskStore(),
  skills,
  undefined,
  new sdk.InMemoryPushNotificationStore(),
  { send: async () => {} },
);

const options = { requestHandler, userBuilder: http.UserBuilder.noAuthentication };
app.use(`/${a2a.AGENT_CARD_PATH}`, http.agentCardHandler({ agentCardProvider: requestHandler }));
app.use("/rpc", http.jsonRpcHandler(options));
app.use("/rest", http.restHandler(options));
grpc.addService(A2AService, grpcService({ ...options, userBuilder: UserBuilder.noAuthentication }));
log(url);
