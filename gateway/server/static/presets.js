// Requests to start from.

export const PRESETS = {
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
