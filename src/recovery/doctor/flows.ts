import { destinationsIn, type Flow } from "../../config/flow.ts";
import type { Flows } from "../../config/flows.ts";
import { formatProblem, type Problem } from "../../config/problems.ts";
import { RabbitMq } from "../../destinations/rabbitmq/rabbitmq.ts";
import { type Check, failure, ok, warning } from "./check.ts";

export function checkFlows(flows: Flows, problems: readonly Problem[]): Check[] {
  const checks = problems.flatMap((problem): Check[] => {
    const text = formatProblem(problem);
    if (problem.severity === "error") {
      return [failure("flows", text, "Correct it, or `serve` will not start.")];
    }
    if (problem.severity === "note") return [];
    return [warning("flows", text, "Change the flow, or list the warning in its accept_warnings.")];
  });
  if (flows.size === 0) return checks;
  return [ok("flows", [...flows.keys()].join(", ")), ...checks, ...checkSecrets([...flows.values()])];
}

function checkSecrets(flows: readonly Flow[]): Check[] {
  const checks = flows.flatMap((flow) =>
    [flow.sender, ...destinationsIn([flow])].flatMap(({ secretProblems }) => secretProblems).map((problem) =>
      failure(
        "secrets",
        `flow ${flow.name}: ${problem}`,
        "Provide it, or take it out of the flow. If only the service has it, run doctor with the service's environment.",
      )
    )
  );
  return checks.length > 0 ? checks : [ok("secrets", "every secret can be read")];
}

/** Connects to each RabbitMQ destination and looks for its exchange, which declares nothing. */
export function checkRabbits(flows: Flows): Promise<Check[]> {
  return Promise.all(
    [...flows.values()].flatMap((flow) =>
      destinationsIn([flow]).filter((destination) => destination instanceof RabbitMq)
        .filter(({ secretProblems }) => secretProblems.length === 0).map(async (rabbit): Promise<Check> => {
          const problem = await rabbit.probe();
          return problem === undefined ? ok("rabbitmq", `flow ${flow.name}: its exchange is there`) : failure(
            "rabbitmq",
            `flow ${flow.name}: ${problem}`,
            "Check the destination's url, that the broker is up, and that the exchange is declared.",
          );
        })
    ),
  );
}
