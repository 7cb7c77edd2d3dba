const dark = matchMedia("(prefers-color-scheme: dark)");
// Swagger UI has a dark theme, which only this class turns on.
const followScheme = () => document.documentElement.classList.toggle("dark-mode", dark.matches);
dark.addEventListener("change", followScheme);
followScheme();

const DOCUMENT = "openapi.json";

// The examples name a profile's questions only to those who may list them, so they are fetched again with the key.
function withExamplesForKey(authorize, { specActions }) {
  return async (credentials) => {
    authorize(credentials);
    const reply = await fetch(DOCUMENT, { headers: { authorization: `Bearer ${credentials.bearer.value}` } });
    if (reply.ok) specActions.updateSpec(await reply.text());
  };
}

SwaggerUIBundle({
  url: DOCUMENT,
  dom_id: "#docs",
  // Otherwise the page would send this server's address to swagger.io.
  validatorUrl: null,
  tryItOutEnabled: true,
  plugins: [() => ({ statePlugins: { auth: { wrapActions: { authorize: withExamplesForKey } } } })],
});
