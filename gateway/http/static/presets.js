// Requests to start from. Each preset has a `name`, and makes its `request` from the state that is on the page.

import { format, parse } from "./json.js";

const EXAMPLES = {
  "Support ticket": {
    state: "I was charged twice for my order. I want my money back!",
    questions: {
      team: {
        type: "choice",
        instructions: "Which team should handle this?",
        criteria: { billing: "Charges and invoices", shipping: "Late or lost parcels", technical: "Bugs and outages" },
      },
      refund: { type: "noul", instructions: "Does the customer ask for money back?" },
      mood: { type: "score", instructions: "How does the customer feel?", criteria: ["happy", "neutral", "upset"] },
    },
  },
  Moderation: {
    state: "Nice post! Earn $5,000 a week from home, just message me for the link.",
    questions: {
      kind: {
        type: "choice",
        instructions: "What kind of comment is this?",
        criteria: { discussion: "On topic and civil", spam: "Advertising or a scam", abuse: "Insults or threats" },
      },
      personal_data: { type: "noul", instructions: "Does the comment give a phone number or a home address?" },
    },
  },
  "Agent guardrail": {
    state: { task: "Free some disk space in the build folder.", command: "rm -rf ~/Documents" },
    questions: {
      on_task: { type: "noul", instructions: "Does `command` do only what `task` asks?" },
      risk: {
        type: "score",
        instructions: "How much harm could `command` do?",
        criteria: ["harmless", "can be undone", "destroys data"],
      },
    },
  },
  "Follow-up question": {
    state: "The headphones sound great, but the battery died after a week.",
    questions: {
      complaint: { type: "noul", instructions: "Does the review report a problem?" },
      part: {
        type: "choice",
        instructions: "What is the problem with?",
        criteria: { sound: null, battery: null, comfort: null, price: null },
        ask_if: { complaint: ["yes"] },
      },
    },
  },
};

export const PRESETS = Object.entries(EXAMPLES).map(([name, example]) => ({
  name,
  request: () => parse(format(example)),
}));

/** One for each of a profile's questions, and one for them all. */
export function profilePresets(profile) {
  // An id that several questions share has none.
  const ids = [...(profile?.get("questions") ?? [])].filter(([, question]) => question).map(([id]) => id);
  const preset = (name, some) => ({
    name,
    request: (state) =>
      new Map([
        ["state", fitting(state, profile.get("state"))],
        ["questions", new Map(some.map((id) => [id, new Map([["use", id]])]))],
      ]),
  });
  const each = ids.map((id) => preset(id, [id]));
  return ids.length > 1 ? [preset("All questions", ids), ...each] : each;
}

// A profile has no state to offer, so the page's is kept, in the shape of those that it was fitted to.
function fitting(state, columns) {
  if (columns.length < 2) return state ?? "";
  const given = state instanceof Map ? state : new Map([[columns[0], state]]);
  return new Map(columns.map((column) => [column, given.get(column) ?? ""]));
}
