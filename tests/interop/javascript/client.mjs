// The checks, through the client of the official JavaScript SDK.

import { deepStrictEqual as same, rejects } from "node:assert";
import console from "node:console";
import { createPublicKey, randomUUID } from "node:crypto";
import { readFileSync } from "node:fs";
import { argv, exit } from "node:process";
import { setTimeout as sleep } from "node:timers/promises";

import * as a2a from "@a2a-js/sdk";
import * as sdk from "@a2a-js/sdk/client";
import { GrpcTransportFactory } from "@a2a-js/sdk/client/grpc";
import * as errors from "@a2a-js/sdk/errors";

const { TaskState } = a2a;
const [key, url, binding] = argv.slice(2);
const transports = [sdk.JsonRpcTransportFactory, sdk.RestTransportFactory, GrpcTransportFactory]
  .map((Factory) => new Factory())
  .filter((factory) => factory.protocolName === binding);
const client = await new sdk.ClientFactory({ transports }).createFromUrl(url);

function request(text, skillId, more = {}, configuration = {}) {
  const metadata = skillId && { skillId };
  const message = { messageId: randomUUID(), role: "ROLE_USER", parts: [{ text }], metadata };
  return a2a.SendMessageRequest.fromJSON({ message: { ...message, ...more }, configuration });
}

async function collect(stream) {
  const events = [];
  for await (const event of stream) events.push(a2a.StreamResponse.toJSON(event));
  return events;
}

const textOf = ({ parts }) => parts.map((part) => part.content.value).join("");

const checks = {
  async every_kind_of_part() {
    const parts = [
      { text: "Grüße\n\u2028😀" },
      { data: { n: 42, list: [null, true] } },
      { raw: "AP/+", filename: "a.bin", mediaType: "application/octet-stream" },
      { url: "https://example.com/a.png", mediaType: "image/png" },
    ];
    const task = await client.sendMessage(request("", "echo", { parts }));
    same(task.status.state, TaskState.TASK_STATE_COMPLETED);
    same(a2a.Artifact.toJSON(task.artifacts[0]).parts, parts);
  },

  async direct_reply() {
    same(textOf(await client.sendMessage(request("hello", "reply"))), "hello");
    const events = await collect(client.sendMessageStream(request("hello", "reply")));
    same(events.map((event) => event.message.parts[0].text), ["hello"]);
  },

  async streaming() {
    const events = await collect(client.sendMessageStream(request("3", "countdown")));
    same(Object.keys(events[0]), ["task"]);
    const chunks = events.flatMap((event) => event.artifactUpdate ?? []);
    same(chunks.map((chunk) => chunk.artifact.parts[0].text), ["3 ", "2 ", "1 "]);
    same(chunks.map((chunk) => chunk.append ?? false), [false, true, true]);
    same(events.at(-1).statusUpdate.status.state, "TASK_STATE_COMPLETED");
  },

  async question_and_answer() {
    const events = await collect(client.sendMessageStream(request("hello", "interview")));
    const { taskId, contextId, status } = events.at(-1).statusUpdate;
    same(status.state, "TASK_STATE_INPUT_REQUIRED");
    same(status.message.parts[0].text, "What is your name?");
    const task = await client.sendMessage(request("Ada", undefined, { taskId, contextId }));
    same([task.id, task.status.state], [taskId, TaskState.TASK_STATE_COMPLETED]);
    same(textOf(task.artifacts[0]), "Ada");
  },

  async subscribe_and_cancel() {
    const { id } = await client.sendMessage(
      request("400", "countdown", {}, { returnImmediately: true }),
    );
    const stream = client.resubscribeTask(a2a.SubscribeToTaskRequest.fromJSON({ id }));
    same((await stream.next()).value.payload.value.id, id);
    const canceled = await client.cancelTask(a2a.CancelTaskRequest.fromJSON({ id }));
    same(canceled.status.state, TaskState.TASK_STATE_CANCELED);
    same((await collect(stream)).at(-1).statusUpdate.status.state, "TASK_STATE_CANCELED");
  },

  async get_and_list() {
    const task = await client.sendMessage(request("hello", "echo"));
    const { id, contextId } = task;
    const get = (more) => client.getTask(a2a.GetTaskRequest.fromJSON({ id, ...more }));
    same(await get(), task);
    same((await get({ historyLength: 0 })).history, []);
    const page = await client.listTasks(a2a.ListTasksRequest.fromJSON({ contextId }));
    same(page.tasks.map((listed) => listed.id), [id]);
  },

  async protocol_errors() {
    const { id } = await client.sendMessage(request("hello", "echo"));
    const missing = a2a.GetTaskRequest.fromJSON({ id: "missing" });
    await rejects(client.getTask(missing), errors.TaskNotFoundError);
    await rejects(collect(client.resubscribeTask(missing)), errors.TaskNotFoundError);
    const cancel = a2a.CancelTaskRequest.fromJSON({ id });
    await rejects(client.cancelTask(cancel), errors.TaskNotCancelableError);
    const late = request("more", undefined, { taskId: id });
    await rejects(client.sendMessage(late), errors.UnsupportedOperationError);
    const unknown = request("hello", "no-such-skill");
    await rejects(client.sendMessage(unknown), errors.RequestMalformedError);
  },

  async signed_card() {
    const card = await new sdk.DefaultAgentCardResolver().resolve(url);
    const verify = (name) =>
      a2a.verifyAgentCardSignature(async () => createPublicKey(readFileSync(`${key}/${name}`)));
    await verify("public.pem")(card);
    await rejects(verify("stranger.pem")(card), /No valid signatures/);
  },
};

// The SDK logs each signature that does not verify, and one check expects that.
console.debug = () => {};
const timeOut = () => sleep(20_000).then(() => Promise.reject(new Error("timed out")));
let failed = false;
for (const [name, check] of Object.entries(checks)) {
  try {
    await Promise.race([check(), timeOut()]);
    console.log("ok", name);
  } catch (error) {
    failed = true;
    console.log("FAILED", name);
    console.error(error);
  }
}
exit(Number(failed));
