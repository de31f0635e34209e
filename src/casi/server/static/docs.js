// Shows the OpenAPI description, with nothing from the internet.

import { element } from "./page.js";

const api = await (await fetch("openapi.json")).json();

function table(caption, rows) {
  const row = ([head, ...cells]) =>
    element("tr", {}, element("th", {}, head), ...cells.map((cell) => element("td", {}, cell)));
  return element("table", {}, element("caption", {}, caption), ...rows.map(row));
}

function fields([mediaType, { schema }]) {
  const { properties, required } = api.components.schemas[schema.$ref.split("/").at(-1)];
  const rows = Object.entries(properties).map(([name, field]) => [
    name,
    required.includes(name) ? "required" : "default" in field ? `default ${field.default}` : "optional",
    field.description ?? field.enum.join(", "),
  ]);
  return table(`Send ${mediaType}`, rows);
}

for (const [path, methods] of Object.entries(api.paths)) {
  for (const [method, { description, requestBody, responses }] of Object.entries(methods)) {
    const replies = table(
      "Replies",
      Object.entries(responses).map(([status, reply]) => [status, reply.description]),
    );
    const heading = element("h2", {}, `${method.toUpperCase()} ${path}`);
    const bodies = Object.entries(requestBody?.content ?? {}).map(fields);
    document.body.append(element("section", {}, heading, element("p", {}, description), ...bodies, replies));
  }
}
