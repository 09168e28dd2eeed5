// The official SDK as a client that knows only a URL, and signs in by OAuth.

import { once } from "node:events";
import http from "node:http";
import { Client, StreamableHTTPClientTransport, UnauthorizedError } from "@modelcontextprotocol/client";

/** Gives a connected client. With `clientMetadataUrl`, the document there names it, and it does not register. */
export async function join(url, openBrowser, clientMetadataUrl) {
  const callback = http.createServer((_, response) => response.setHeader("connection", "close").end("Signed in"));
  await once(callback.listen(0, "127.0.0.1"), "listening");
  const redirected = once(callback, "request");
  const redirectUrl = `http://127.0.0.1:${callback.address().port}/callback`;
  const saved = {};
  const authProvider = {
    redirectUrl,
    clientMetadataUrl,
    clientMetadata: { client_name: "TypeScript SDK", redirect_uris: [redirectUrl] },
    redirectToAuthorization: (address) => openBrowser(address.href),
    // The SDK calls this when its refresh token is refused, and then starts a new sign-in.
    invalidateCredentials: () => delete saved.tokens,
  };
  for (const name of ["clientInformation", "tokens", "codeVerifier", "discoveryState"]) {
    authProvider[name] = () => saved[name];
    authProvider[`save${name[0].toUpperCase()}${name.slice(1)}`] = (value) => {
      saved[name] = value;
    };
  }
  const client = new Client({ name: "typescript-sdk", version: "1" }, { versionNegotiation: { mode: "auto" } });
  const newTransport = () => new StreamableHTTPClientTransport(new URL(url), { authProvider });
  const refused = newTransport();
  try {
    await client.connect(refused);
    throw new Error("the hub asked for no sign-in");
  } catch (error) {
    if (!(error instanceof UnauthorizedError)) throw error;
    const [request] = await redirected;
    await refused.finishAuth(new URL(request.url, redirectUrl).searchParams);
  } finally {
    callback.close();
  }
  await client.connect(newTransport());
  return client;
}
