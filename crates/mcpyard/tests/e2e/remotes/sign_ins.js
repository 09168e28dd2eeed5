// Authorization servers as real providers run them. The members of a row are explained in transports.js.
import { generateKeyPairSync, verify } from "node:crypto";
import { gzipSync } from "node:zlib";

const TYPESCRIPT_SDK = "modelcontextprotocol/typescript-sdk";
const OAUTH = "/.well-known/oauth-authorization-server";
const RESOURCE = "/.well-known/oauth-protected-resource";

const oauth = (settings) => (s) => ({ oauth: typeof settings === "function" ? settings(s) : settings });
const refuse = (x, error, status = 400) => x.send(status, { error });
const isToken = (x) => x.path.endsWith("/token");
const isRefresh = (x) => x.form.grant_type === "refresh_token";

/** The issuer has a path, and its metadata is only at the last address that the specification gives. */
const atPath = (advertised, issuer = advertised) => ({
  metadataPath: `${advertised}/.well-known/openid-configuration`,
  resourceMetadata: (s) => ({ authorization_servers: [s.origin + advertised] }),
  metadata: (s) => ({
    issuer: s.origin + issuer,
    jwks_uri: `${s.origin}/keys`,
    subject_types_supported: ["public"],
    id_token_signing_alg_values_supported: ["RS256"],
  }),
});

const guessesGet = (name, answer, reported) => ({
  name: `the first addresses for metadata give ${name}`,
  reported,
  ...atPath("/tenant"),
  handle: (x) => x.path.startsWith("/.well-known/") && x.path.endsWith("/tenant") && answer(x),
});

/** Its 401 has these headers, and only they lead to the resource's metadata. */
const challenged = (name, headers) => ({
  name,
  ...atPath("/tenant"),
  handle: (x, s) => {
    if (x.path === "/about") return x.send(200, s.resourceMetadata());
    if (x.path.startsWith(RESOURCE)) return x.send(404);
    return x.path === "/mcp" && !x.headers.authorization && x.send(401, "", headers(s.challenge("/about")));
  },
});

const wantsSecretInBody = (x) =>
  isToken(x) && x.form.client_secret !== "the-secret" && refuse(x, "invalid_client", 401);

export const rows = [
  { name: "an ordinary sign-in" },
  {
    name: "a firewall that wants a User-Agent",
    reported: "anthropics/claude-code/issues/47390",
    handle: (x) => !x.headers["user-agent"] && x.send(403, "<html>"),
  },
  { name: "a sign-in on loopback, with a proxy set", env: () => ({ HTTP_PROXY: "http://127.0.0.1:1" }) },
  {
    name: "a gateway that wants its key on every path",
    entry: () => ({ headers: { "X-Gateway-Key": "the-gateway-key" } }),
    handle: (x) => x.path !== "/authorize" && !x.headers["x-gateway-key"] && x.send(403),
  },
  { name: "an issuer with a trailing slash", ...atPath("/oauth2", "/oauth2/") },
  {
    name: "an issuer with a placeholder for the tenant",
    ...atPath("/organizations/v2.0", "/{tenantid}/v2.0"),
    callback: (s) => ({ iss: `${s.origin}/1234/v2.0` }),
  },
  {
    name: "an issuer on another host, which the user states",
    metadata: (s) => ({ issuer: s.alias }),
    entry: oauth((s) => ({ issuer: s.alias })),
  },
  guessesGet("a 400", (x) => x.send(400), `${TYPESCRIPT_SDK}/issues/804`),
  guessesGet("a 403", (x) => x.send(403), `${TYPESCRIPT_SDK}/issues/2783`),
  guessesGet("a 502", (x) => x.send(502), `${TYPESCRIPT_SDK}/issues/1631`),
  guessesGet("a web page", (x) => x.send(200, "<html>"), `${TYPESCRIPT_SDK}/issues/2126`),
  {
    name: "metadata that is redirected to another origin",
    metadataPath: "/moved",
    handle: (x, s) => x.path === OAUTH && x.send(302, "", { location: `${s.alias}/moved` }),
  },
  {
    name: "compressed metadata",
    handle: (x, s) =>
      x.path === OAUTH && x.send(200, gzipSync(JSON.stringify(s.metadata())), { "content-encoding": "gzip" }),
  },
  { name: "no metadata at all", handle: (x) => x.path.includes("/.well-known/") && x.send(404) },
  challenged("two challenges", (bearer) => ({ "www-authenticate": ['Basic realm="a"', bearer] })),
  challenged("a challenge that a gateway has renamed", (bearer) => ({ "x-amzn-remapped-www-authenticate": bearer })),
  {
    name: "a resource that must not gain a slash",
    reported: "anthropics/claude-code/issues/52871",
    resourceMetadata: (s) => ({ resource: s.origin }),
    handle: (x, s) => x.form.resource && x.form.resource !== s.origin && refuse(x, "invalid_target"),
  },
  {
    name: "a resource at another path, which the user states",
    reported: "anthropics/claude-code/issues/69917",
    resourceMetadata: (s) => ({ resource: `${s.origin}/alpha/mcp` }),
    handle: (x, s) => isToken(x) && x.form.resource !== `${s.origin}/alpha/mcp` && refuse(x, "invalid_target"),
    entry: oauth((s) => ({ resource: `${s.origin}/alpha/mcp` })),
  },
  {
    name: "a provider that refuses any resource",
    handle: (x) => x.form.resource && refuse(x, "invalid_target"),
    entry: oauth({ resource: false }),
  },
  {
    name: "a refresh token only with access_type=offline",
    handle: (x, s) => isRefresh(x) && s.consent.access_type !== "offline" && refuse(x, "invalid_grant"),
    entry: oauth({ params: { access_type: "offline" } }),
  },
  {
    name: "a refresh token only with prompt=consent",
    resourceMetadata: () => ({ scopes_supported: ["read", "offline_access"] }),
    handle: (x, s) => isRefresh(x) && s.consent.prompt !== "consent" && refuse(x, "invalid_grant"),
  },
  {
    name: "a registration that must name its scopes",
    reported: "openai/codex/issues/20503",
    handle: (x) => x.path === "/register" && x.message.scope !== "read" && refuse(x, "invalid_request"),
  },
  {
    name: "scopes of the provider that are not the resource's",
    reported: "openai/codex/issues/35253",
    metadata: () => ({ scopes_supported: ["openid", "email"] }),
    handle: (x) => x.path === "/authorize" && x.form.scope !== "read" && refuse(x, "invalid_scope"),
  },
  {
    name: "a registration that refuses public clients",
    reported: "punkpeye/mcp-remote/issues/184",
    metadata: () => ({ token_endpoint_auth_methods_supported: ["client_secret_post", "private_key_jwt"] }),
    registration: { client_secret: "the-secret" },
    handle: (x) =>
      x.message.token_endpoint_auth_method === "none" ? refuse(x, "invalid_client_metadata") : wantsSecretInBody(x),
  },
  {
    name: "a registration that picks the method",
    metadata: () => ({ token_endpoint_auth_methods_supported: ["client_secret_basic", "client_secret_post"] }),
    registration: { client_secret: "the-secret", token_endpoint_auth_method: "client_secret_post" },
    // No second try would be made after this error.
    handle: (x) => isToken(x) && !x.form.client_secret && refuse(x, "invalid_grant"),
  },
  {
    name: "metadata that is wrong about the method",
    metadata: () => ({ token_endpoint_auth_methods_supported: ["client_secret_basic"] }),
    entry: oauth({ clientId: "client", clientSecret: "the-secret" }),
    handle: wantsSecretInBody,
  },
  {
    name: "a redirect that must be to 127.0.0.1",
    reported: "punkpeye/mcp-remote/issues/81",
    redirectHost: "127.0.0.1",
    handle: (x) => x.message.redirect_uris?.[0].includes("localhost") && refuse(x, "invalid_redirect_uri"),
  },
  {
    name: "a firewall that refuses 127.0.0.1 in a registration",
    handle: (x) => x.message.redirect_uris?.[0].includes("127.0.0.1") && x.send(403, { message: "Forbidden" }),
  },
  { name: "a quoted expires_in", tokens: () => ({ expires_in: "3600" }) },
  {
    name: "null members and no type in a token",
    tokens: () => ({ token_type: undefined, scope: null, id_token: null }),
  },
  {
    name: "tokens in a form",
    reported: `${TYPESCRIPT_SDK}/pull/2535`,
    handle: (x, s) =>
      isToken(x) &&
      x.send(200, `${new URLSearchParams(s.tokens(x))}`, { "content-type": "application/x-www-form-urlencoded" }),
  },
  {
    name: "a refresh that must name the resource",
    reported: "openai/codex/issues/33403",
    handle: (x) => isRefresh(x) && !x.form.resource && refuse(x, "invalid_target"),
  },
  {
    name: "a refresh that must not name the resource",
    handle: (x) => isRefresh(x) && x.form.resource && refuse(x, "invalid_target"),
  },
  {
    name: "a refresh that must name the scopes",
    reported: `${TYPESCRIPT_SDK}/issues/2718`,
    handle: (x) => isRefresh(x) && x.form.scope !== "read" && refuse(x, "invalid_request"),
  },
  {
    name: "a refresh with no scopes that gives a useless token",
    reported: "anthropics/claude-code/issues/89862",
    metadata: (s) => ({ token_endpoint: `${s.origin}/tenant/oauth2/v2.0/token` }),
    tokens: (x) => (isRefresh(x) && !x.form.scope ? { access_token: "for-something-else" } : {}),
  },
  {
    name: "client credentials",
    entry: oauth({ grant: "client_credentials", clientId: "client", clientSecret: "the-secret" }),
  },
  {
    name: "a Basic header that is not URL-decoded",
    entry: oauth({ grant: "client_credentials", clientId: "client", clientSecret: "a+b/c=" }),
    handle: (x, s) =>
      isToken(x) &&
      (x.headers.authorization === `Basic ${btoa("client:a+b/c=")}`
        ? x.send(200, s.tokens(x))
        : refuse(x, "invalid_client", 401)),
  },
  {
    name: "client credentials with an RSA key",
    prepare: (s) => {
      const { privateKey } = generateKeyPairSync("rsa", { modulusLength: 2048 });
      s.privateKey = privateKey.export({ type: "pkcs8", format: "pem" });
    },
    env: (s) => ({ KEY: s.privateKey.replaceAll("\n", "\\n") }),
    entry: oauth({ grant: "client_credentials", clientId: "client", privateKey: "$".concat("{KEY}") }),
    handle: (x, s) => {
      if (!isToken(x)) return false;
      const [header, claims, signature] = x.form.client_assertion.split(".");
      const isSigned = verify("sha256", `${header}.${claims}`, s.privateKey, Buffer.from(signature, "base64url"));
      const { aud, sub } = JSON.parse(Buffer.from(claims, "base64url"));
      return isSigned && aud === s.origin && sub === "client" ? x.send(200, s.tokens(x)) : refuse(x, "invalid_client");
    },
  },
];
