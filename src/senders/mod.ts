export { createSender } from "./create.ts";
export { headerNameSchema } from "./headers.ts";
export { type ProviderName, PROVIDERS } from "./providers/mod.ts";
export { providerGuide, type SourceConfig, sourceProblems, sourceSchema } from "./source.ts";
