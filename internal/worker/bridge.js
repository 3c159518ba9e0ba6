// farm's extension for pi. It hands pi the orchestrator's messages, and in pi's
// interface it tells farm what JSON mode would print.
import fs from "node:fs";
import path from "node:path";

const inbox = INBOX;
const signals = SIGNALS;

export default function (pi) {
  // After tool calls the model is certain to be asked again, so the message is not lost.
  pi.on("turn_end", (event) => {
    if (!event.toolResults?.length || !fs.existsSync(inbox)) return;
    for (const name of fs.readdirSync(inbox).filter((name) => !name.startsWith(".")).sort()) {
      const message = fs.readFileSync(path.join(inbox, name), "utf8");
      fs.rmSync(path.join(inbox, name));
      pi.sendUserMessage(message, { deliverAs: "steer" });
    }
  });
  if (!signals) return;
  const tell = (type, fields) => fs.appendFileSync(signals, JSON.stringify({ type, ...fields }) + "\n");
  for (const type of ["session_start", "agent_start", "ui_prompt_start", "ui_prompt_end"]) pi.on(type, () => tell(type));
  pi.on("agent_settled", ({ aborted }) => tell("agent_settled", { aborted }));
  pi.on("tool_execution_start", ({ toolName, args }) => tell("tool_execution_start", { toolName, args }));
  pi.on("message_end", ({ message }) => {
    if (message.role === "assistant") tell("message_end", { message });
  });
}
