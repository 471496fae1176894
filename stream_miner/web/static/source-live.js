// Where the live page gets its data: the service's own API.
"use strict";

const source = (() => {
  async function get(path, query = {}) {
    const url = new URL(path, location.href);
    for (const [name, values] of Object.entries(query)) {
      for (const value of [values ?? []].flat()) url.searchParams.append(name, value);
    }
    const response = await fetch(url);
    const body = await response.json();
    if (!response.ok) throw new Error(typeof body.detail === "string" ? body.detail : response.statusText);
    return body;
  }

  return {
    live: true,
    status: () => get("status"),
    rules: (query) => get("rules", query),
    nodes: (query) => get("nodes", query),
    changes: (query) => get("changes", query),
    recommend: (query) => get("recommend", query),
  };
})();
