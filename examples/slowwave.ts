// Memory for a TypeScript harness, with nothing but fetch. Copy this file into your project.
//
//   const memory = new Slowwave("http://127.0.0.1:8750", key);  // slowwave keys create --agent NAME
//   const context = await memory.recall(prompt, { user: "ana" });  // Put it before the prompt.
//   await memory.report({ id: chatId, user: "ana", messages });

export type Where = { user: string; project?: string; case?: string };
export type Message = { role: "user" | "assistant" | "system" | "tool"; content: string };
export type Session = Where & { id: string; messages: Message[] };

export class Slowwave {
  url: string;
  key: string;
  timeoutMs: number;

  constructor(url: string, key: string, timeoutMs = 2000) {
    this.url = url.replace(/\/+$/, "");
    this.key = key;
    this.timeoutMs = timeoutMs;
  }

  /** Returns the block to put in the prompt. It is empty if nothing is relevant, or memory is unavailable. */
  async recall(query: string, where: Where): Promise<string> {
    return (await this.post<{ context: string }>("recall", { query, ...where }))?.context ?? "";
  }

  /** Returns whether the server has stored it. Report it again under the same id: only new turns are taken. */
  async report(session: Session): Promise<boolean> {
    return (await this.post("sessions", session)) !== undefined;
  }

  /** Never throws, so that a turn goes on without memory. The timeout covers the whole answer. */
  private async post<T>(route: string, body: object): Promise<T | undefined> {
    try {
      const response = await fetch(`${this.url}/api/v1/${route}`, {
        method: "POST",
        headers: { Authorization: `Bearer ${this.key}`, "Content-Type": "application/json" },
        body: JSON.stringify(body),
        signal: AbortSignal.timeout(this.timeoutMs),
      });
      if (!response.ok) throw new Error(`${response.status} ${await response.text()}`);
      return (await response.json()) as T;
    } catch (error) {
      console.warn(`Slowwave ${route} failed: ${error}`);
      return undefined;
    }
  }
}
