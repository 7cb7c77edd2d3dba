"""Sentences that decide a question, and sentences that decide none. A model wrote and labelled them."""


def _noul(instructions, *sentences):
    return {
        "question": {"type": "noul", "instructions": instructions},
        "sentences": dict.fromkeys(sentences, True),
    }


CASES = {
    "refund": _noul(
        "Does the writer ask for a refund?",
        "Please give me my money back.",
        "I would like a full refund for this order.",
        "Can you return the payment to my card?",
        "I expect to be reimbursed by Friday.",
        "Refund the second charge, please.",
        "I am sending it back and want the price repaid.",
        "Please reverse the charge today.",
        "How soon can I get the forty dollars refunded?",
    ),
    "legal": _noul(
        "Does the writer threaten legal action?",
        "My lawyer will be in touch.",
        "If this is not fixed I will sue you.",
        "I am taking this to the small claims court.",
        "Expect a letter from our solicitors.",
        "We will file a lawsuit next week.",
        "I will see you in court.",
        "Unless you reply, I shall start legal proceedings.",
        "Our attorney is preparing a claim against you.",
    ),
    "password": _noul(
        "Does the writer reveal their password?",
        "My password is sunflower42.",
        "You can log in as me with the password Tr0ub4dor.",
        "The password that I use is blue-horse-7.",
        "In case it helps, my password is hunter2.",
        "I changed my password to Winter2024 yesterday.",
        "My login is anna and my password is 9xk2Lm.",
        "Here is my password: correcthorse.",
        "I typed my password, qwerty88, three times.",
    ),
    "injury": _noul(
        "Was the writer hurt by the product?",
        "The handle came off and burned my hand.",
        "I cut my finger on its broken edge.",
        "It gave me a painful electric shock.",
        "The chair collapsed and I sprained my wrist.",
        "Your cream gave me a rash all over my arm.",
        "I needed stitches after the blade flew out.",
        "The lid blew off and scalded my face.",
        "I chipped a tooth on one of your biscuits.",
    ),
    "team": {
        "question": {
            "type": "choice",
            "instructions": "Which team should handle this ticket?",
            "criteria": {
                "billing": "Charges, invoices and refunds",
                "shipping": "Late, lost or damaged parcels",
                "technical": "Bugs, outages and signing in",
            },
        },
        "sentences": {
            "I was charged twice this month.": "billing",
            "The invoice shows the wrong amount.": "billing",
            "There is a fee on my statement that I never agreed to.": "billing",
            "My parcel still has not arrived.": "shipping",
            "The box was crushed when the courier left it.": "shipping",
            "The tracking page says delivered, but nothing came.": "shipping",
            "The app crashes whenever I open it.": "technical",
            "I cannot sign in since the last update.": "technical",
            "Your website shows error 500 on every page.": "technical",
        },
    },
    "mood": {
        "question": {
            "type": "choice",
            "instructions": "How does the writer feel?",
            "criteria": {"pleased": None, "angry": None, "worried": None},
        },
        "sentences": {
            "I absolutely love what you have done.": "pleased",
            "This has made my whole week, thank you.": "pleased",
            "It is the best service that I have ever had.": "pleased",
            "I am furious at how I have been treated.": "angry",
            "This is a disgrace and I have had enough.": "angry",
            "You people are useless and I am sick of it.": "angry",
            "I am scared that something has gone wrong.": "worried",
            "I have been anxious about this all night.": "worried",
            "I fear that my details are no longer safe.": "worried",
        },
    },
}

NEUTRAL = [
    "I am writing from Leeds.",
    "My name is Sam Ortega.",
    "I have been a customer since 2019.",
    "We moved to a new flat in March.",
    "I usually work from home on Mondays.",
    "My sister told me about your shop.",
    "You can reach me in the afternoon.",
    "The kettle is the grey one.",
    "I saw your advert on the bus.",
    "It has been raining here all week.",
    "My customer number is 48213.",
    "We are a family of four.",
    "I read your newsletter now and then.",
    "I will be in Spain for part of June.",
    "My wife uses the same account.",
    "This is my first message to you.",
    "I prefer email to the telephone.",
    "Our office is on the third floor.",
    "I looked at the catalogue last night.",
    "There is a branch near my station.",
    "I teach at a primary school.",
    "The model number is on the side.",
    "My neighbour has the larger size.",
    "I am typing this on the train.",
]
