import assert from "node:assert/strict";
import { browse, statusOf } from "./harness.mjs";
import { startGuardedServer, startSseServer } from "./remote_servers.mjs";

await browse(async ({ page, sees, seesNo, press }) => {
  const add = async (name, address, headers) => {
    await page.goto("/add");
    await page.getByRole("radio", { name: "URL" }).check();
    await page.locator("#by-form [name=name]").fill(name);
    await page.getByLabel("Address").fill(address);
    await page.getByLabel("Headers").fill(headers);
    await press("Add server");
  };
  const greet = async (greeting) => {
    await page.getByRole("link", { name: "Try greet" }).click();
    await press("Call");
    await sees("#outcome", greeting);
  };

  await add("older", await startSseServer(), "X-Name: Grace");
  await sees("#account", "not signed in");
  await greet("Hello, Grace");

  await add("guarded", await startGuardedServer(), "");
  await press("Sign in", "#needs-login");
  const link = page.getByRole("link", { name: "Open the sign-in page" });
  const [provider] = await Promise.all([page.context().waitForEvent("page"), link.click()]);
  await provider.locator("[name=login]").fill("Ada");
  await provider.locator("[name=password]").fill("any");
  await provider.getByRole("button", { name: "Sign-in" }).click();
  await provider.getByRole("button", { name: "Continue" }).click();
  await sees("#job", "is signed in");
  await sees("#account .state", /^signed in/);
  assert.equal(statusOf("guarded").isSignedIn, true);
  await greet("Hello, Ada");

  await page.goto("/servers/guarded");
  await sees("#job", "is signed in");
  await press("Forget sign-in");
  await sees("#needs-login", "until you sign in");
  await sees("#account", "not signed in");
  await seesNo("#job");
});
