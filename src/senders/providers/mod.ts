import type { Provider } from "../provider.ts";
import { basic } from "./basic.ts";
import { discord } from "./discord.ts";
import { github } from "./github.ts";
import { gitlab } from "./gitlab.ts";
import { hmac } from "./hmac.ts";
import { hookdeck } from "./hookdeck.ts";
import { hubspot } from "./hubspot.ts";
import { linear } from "./linear.ts";
import { meta } from "./meta.ts";
import { none } from "./none.ts";
import { paddle } from "./paddle.ts";
import { sendgrid } from "./sendgrid.ts";
import { shopify } from "./shopify.ts";
import { slack } from "./slack.ts";
import { square } from "./square.ts";
import { standardWebhooks, svix } from "./standard_webhooks.ts";
import { stripe } from "./stripe.ts";
import { token } from "./token.ts";
import { twilio } from "./twilio.ts";
import { twitch } from "./twitch.ts";
import { zoom } from "./zoom.ts";

const TABLE = {
  hookdeck,
  github,
  stripe,
  shopify,
  slack,
  standard_webhooks: standardWebhooks,
  svix,
  twilio,
  gitlab,
  paddle,
  linear,
  discord,
  sendgrid,
  meta,
  zoom,
  hubspot,
  square,
  twitch,
  hmac,
  token,
  basic,
  none,
};

export type ProviderName = keyof typeof TABLE;
export const PRESETS: Readonly<Record<ProviderName, Provider>> = TABLE;
export const PROVIDERS = Object.keys(TABLE) as readonly ProviderName[];
