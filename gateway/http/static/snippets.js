// A request as code. A key is never written into it: the code reads API_KEY from its environment.

import { format, parse } from "./json.js";

const SET_KEY = "Set the environment variable API_KEY to your key first.";

function curl(request, url, keyed) {
  // A quoted here-document expands nothing, and no line of formatted JSON can be the bare word that ends it.
  return [
    `curl '${url.replaceAll("'", "'\\''")}' \\`,
    "  -H 'Content-Type: application/json' \\",
    // Not a comment, which zsh would try to run when it is pasted.
    keyed && '  -H "Authorization: Bearer ${API_KEY:?Set API_KEY to your key first}" \\',
    "  --data-binary @- <<'JSON'",
    format(request),
    "JSON",
  ];
}

function python(request, url, keyed) {
  const words = { true: "True", false: "False", null: "None" };
  return [
    "# Needs httpx: pip install httpx",
    keyed && `# ${SET_KEY}`,
    keyed && "import os\n",
    "import httpx\n",
    "response = httpx.post(",
    `    ${format(url)},`,
    keyed && `    headers={"Authorization": f"Bearer {os.environ['API_KEY']}"},`,
    `    json=${format(request, { step: "    ", margin: "    ", words })},`,
    "    timeout=120,",
    ")",
    "print(response.text)",
  ];
}

function javascript(request, url, keyed) {
  return [
    "// Needs Node 18 or later. Save it as request.mjs, and run: node request.mjs",
    keyed && `// ${SET_KEY}`,
    `const response = await fetch(${format(url)}, {`,
    '  method: "POST",',
    "  headers: {",
    '    "Content-Type": "application/json",',
    keyed && "    Authorization: `Bearer ${process.env.API_KEY}`,",
    "  },",
    ...javascriptBody(request),
    "});",
    "console.log(await response.text());",
  ];
}

function javascriptBody(request) {
  const text = format(request, { margin: "  " });
  const throughObject = format(parse(JSON.stringify(JSON.parse(text))), { margin: "  " });
  // In an object literal, "__proto__" sets the prototype and is not a key.
  if (throughObject === text && !text.includes('"__proto__"')) return [`  body: JSON.stringify(${text}),`];
  return [
    "  // Text, because an object literal would change this request's keys or numbers.",
    `  body: \`${text.replace(/[\\`$]/g, "\\$&")}\`,`,
  ];
}

export const LANGUAGES = { curl, Python: python, JavaScript: javascript };

export function snippet(language, request, url, keyed) {
  return `${LANGUAGES[language](request, url, keyed).filter(Boolean).join("\n")}\n`;
}
