// Type-checked and run against the generated types.

import assert from "node:assert/strict";
import createClient from "openapi-fetch";
import type { components, paths } from "./gateway.js";

type Schemas = components["schemas"];

const client = createClient<paths>({
  baseUrl: process.env.GATEWAY_URL,
  headers: { Authorization: `Bearer ${process.env.API_KEY}` },
});

function valueOf(answer: Schemas["Answer"] | Schemas["DecisionAnswer"]): string | number | boolean | string[] {
  switch (answer.type) {
    case "choice":
      return answer.choice;
    case "noul":
      // @ts-expect-error A noul has no confidence.
      assert.equal(answer.confidence, undefined);
      return answer.noul;
    case "predicate":
      return answer.probability;
    case "score":
      return answer.score;
    case "tags":
      return answer.tags;
    default:
      return answer satisfies never;
  }
}

const { data } = await client.POST("/v1/systemone", {
  body: {
    state: { message: "I was charged twice." },
    questions: {
      team: { type: "choice", criteria: { billing: "Charges", other: null } },
      refund: { type: "noul", instructions: "Is a refund due?" },
      mood: { type: "score", criteria: ["calm", { label: "angry" }] },
      topics: { type: "tags", criteria: { price: null } },
    },
  },
});
assert.ok(data);
assert.deepEqual(Object.values(data.answers).map((one) => typeof valueOf(one)), ["string", "number", "number", "object"]);

const decided = await client.POST("/v1/decisions", {
  body: {
    input: "I was charged twice.",
    questions: [
      { type: "predicate", instructions: "Is a refund due?" },
      { type: "choice", instructions: "Is it fair?", choices: [{ value: true }, { value: false }] },
    ],
  },
});
assert.deepEqual(decided.data?.answers.map((one) => typeof valueOf(one)), ["number", "boolean"]);

// @ts-expect-error A score's criteria are a list.
const wrong: Schemas["Question"] = { type: "score", criteria: { calm: null } };
const { error } = await client.POST("/v1/systemone", { body: { state: "", questions: { wrong } } });
assert.ok(error && Array.isArray(error.detail));
assert.deepEqual(error.detail[0]?.loc, ["body", "questions", "wrong", "score", "criteria"]);
console.log("checked");
