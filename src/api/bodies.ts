import * as z from 'zod';
import { LIMITS, ObjectName } from './names.ts';
import { Duration, Quantity } from './units.ts';

/** Marks an object whose optional fields are alternatives. The CRD turns the mark into a CEL rule. */
export function exactlyOneOf<Schema extends z.ZodObject>(schema: Schema, keys: readonly string[]): Schema {
  return schema
    .superRefine((value, context) => {
      const present = keys.filter((key) => value[key] !== undefined);
      if (present.length === 1) return;
      const found = present.length === 0 ? 'none' : present.join(' and ');
      context.addIssue({ code: 'custom', message: `needs exactly one of ${keys.join(', ')}, but has ${found}` });
    })
    .meta({ exactlyOneOf: keys });
}

const SecretRef = z.strictObject({ name: ObjectName.describe("A Secret in the StreamApp's namespace.") });

const mqttConnection = {
  url: z
    .string()
    .max(2048)
    .regex(/^(mqtts?|wss?):\/\/[^\s/]+/, { error: 'must be a URL that starts with mqtt://, mqtts://, ws:// or wss://' })
    .describe("The broker's address, as in mqtt://broker.plant-a:1883."),
  qos: z.int().min(0).max(1).default(1).describe('The MQTT quality of service.'),
  protocolVersion: z.literal(['3.1.1', '5', 5]).default('3.1.1').describe('The MQTT version.'),
  clientId: z.string().min(1).max(256).optional().describe('By default, made from the namespace, app and operator.'),
  secretRef: SecretRef.optional().describe(
    'Credentials, under any of the keys username, password, ca.crt, tls.crt and tls.key.',
  ),
};

const PayloadFormat = z
  .enum(['Auto', 'Json', 'Text', 'Binary'])
  .default('Auto')
  .describe('How payloads are read. Auto tries JSON, then UTF-8 text, then binary.');

const EventType = z.string().min(1).max(256);

const HttpPath = z
  .string()
  .max(1024)
  .regex(/^\//, { error: 'must start with "/"' })
  .default('/')
  .describe('The path to POST to.');

export const MqttSource = z.strictObject({
  ...mqttConnection,
  topic: z.string().min(1).max(1024).describe('The topic filter; + and # are wildcards.'),
  format: PayloadFormat,
  type: EventType.optional().describe('The CloudEvent type to give each message.'),
  retained: z.boolean().default(false).describe('Whether to take the retained messages when subscribing.'),
});

export const HttpSource = z.strictObject({
  path: HttpPath,
  type: EventType.optional().describe('The CloudEvent type to give a request that names none.'),
  secretRef: SecretRef.optional().describe('If set, a request must bear the value of its key token.'),
});

export const GeneratorSource = z.strictObject({
  rate: z.number().positive().max(1e6).default(1).describe('Events a second.'),
  eventBytes: z.int().min(0).max(1_000_000).default(100).describe('The size to pad each event to.'),
  subjects: z.int().min(1).max(1e6).default(1).describe('How many subjects to take in turn.'),
  count: z.int().min(1).optional().describe('Stops after this many events.'),
  type: EventType.optional().describe('The CloudEvent type to give each event.'),
});

export const Source = exactlyOneOf(
  z.strictObject({
    mqtt: MqttSource.optional().describe('Subscribes to a broker, with a persistent session.'),
    http: HttpSource.optional().describe("Takes POSTs on port 80 of the operator's Service."),
    generator: GeneratorSource.optional().describe('Makes numbered events at a steady rate.'),
  }),
  ['mqtt', 'http', 'generator'],
);
export type Source = z.infer<typeof Source>;

export const MqttSink = z.strictObject({
  ...mqttConnection,
  topic: z.string().min(1).max(1024).describe("The topic; {subject} stands for the event's subject."),
  retain: z.boolean().default(false).describe('Whether the broker retains the last message.'),
});

export const HttpSink = z.strictObject({
  url: z
    .string()
    .max(2048)
    .regex(/^https?:\/\/[^\s/]+/, { error: 'must be a URL that starts with http:// or https://' })
    .describe('Where to POST.'),
  mode: z.enum(['Binary', 'Structured', 'Batch']).default('Binary').describe('The CloudEvents content mode.'),
  timeout: Duration.default('10s').describe('The longest wait for an answer.'),
  secretRef: SecretRef.optional().describe(
    'Credentials, under any of the keys token, username, password, ca.crt, tls.crt and tls.key.',
  ),
});

export const Sink = exactlyOneOf(
  z.strictObject({
    mqtt: MqttSink.optional().describe("Publishes each event's bare data."),
    http: HttpSink.optional().describe('POSTs CloudEvents.'),
    log: z.strictObject({}).optional().describe("Writes each event to the pod's log."),
  }),
  ['mqtt', 'http', 'log'],
);
export type Sink = z.infer<typeof Sink>;

const Concurrency = z.int().min(1).max(256);
const Retries = z.int().min(0).max(10).default(2).describe('How often a failed event is tried again.');

export const FunctionBody = z.strictObject({
  code: z
    .string()
    .min(1)
    .max(LIMITS.codeBytes)
    .describe('A JavaScript module whose default export is (event, context).'),
  stateVersion: z.int().min(0).default(0).describe('Raise it to start with empty state.'),
  maxStateBytes: Quantity.default('16Mi').describe('The cap on state and timers together.'),
  timeout: Duration.default('10s').describe('The longest that one call may take.'),
  concurrency: Concurrency.optional().describe(
    'Calls in flight at once; 1 by default. Output keeps the order of input. Above 1, state needs partitionBy.',
  ),
  retries: Retries,
});
export type FunctionBody = z.infer<typeof FunctionBody>;

export const ContainerBody = z.strictObject({
  image: z.string().min(1).max(512).describe('An image that answers a CloudEvent over HTTP with events or 204.'),
  port: z.int().min(1024).max(65535).default(8080).describe('The port that it listens on.'),
  path: HttpPath,
  command: z.array(z.string().max(16384)).max(64).optional().describe("Replaces the image's entry point."),
  args: z.array(z.string().max(16384)).max(64).optional().describe("Replaces the image's arguments."),
  timeout: Duration.default('10s').describe('The longest that one call may take.'),
  concurrency: Concurrency.default(1).describe('Calls in flight at once. Output keeps the order of input.'),
  retries: Retries,
});
export type ContainerBody = z.infer<typeof ContainerBody>;
