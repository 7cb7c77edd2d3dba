// The official SDK: every answer type, a body large enough to be compressed, and its errors.

import assert from "node:assert/strict";
import zlib from "node:zlib";
import * as sdk from "@typesafe-ai/sdk";

const encodings = [];
const options = {
  baseURL: process.env.GATEWAY_URL,
  apiKey: process.env.API_KEY,
  timeout: 120_000,
  fetch(url, init) {
    encodings.push(new Headers(init.headers).get("content-encoding"));
    return fetch(url, init);
  },
};
const client = new sdk.TypeSafeClient(options);
const questions = {
  team: sdk.choice(null, { billing: "Charges", other: null }),
  refund: sdk.noul("Is a refund due?"),
  mood: sdk.score("How upset?", ["calm", { label: "angry" }]),
};
const request = { state: { message: "Please help. ".repeat(100) }, questions };

const { data, requestId } = await client.systemOne(request).withResponse();
const plain = await new sdk.TypeSafeClient({ ...options, compression: false }).systemOne(request);
assert.deepEqual(encodings, [zlib.zstdCompress ? "zstd" : null, null]);
assert.deepEqual(data.answers, plain.answers);
assert.deepEqual(Object.values(data.answers).map((answer) => answer.type), ["choice", "noul", "score"]);
assert.deepEqual(data.answers.mood.legend, { 0: "calm", 1: { label: "angry" } });
assert.match(requestId, /^req_/);
assert.equal((await client.models.list())[0].name, data.model);

const refusal = (kind, text) => (error) => error instanceof kind && text.test(error.message);
const stranger = new sdk.TypeSafeClient({ ...options, apiKey: "wrong" });
await assert.rejects(stranger.systemOne(request), refusal(sdk.AuthenticationError, /not valid/));
await assert.rejects(client.systemOne({ ...request, orders: 0 }), refusal(sdk.UnprocessableEntityError, /orders/));
await assert.rejects(
  client.systemOne({ state: "Please help. ".repeat(5000), questions }),
  refusal(sdk.BadRequestError, /max_tokens_exceeded/),
);
console.log("checked");
