import type { IncomingMessage, RequestListener } from 'node:http';
import * as z from 'zod';
import { BodyTooLarge, readBody } from '../../protocol/body.ts';
import { NODE_REPORT_PATH, type NodeReply, NodeReport } from '../../protocol/node.ts';
import { isEncrypted } from '../../protocol/tls-listener.ts';
import { messageOf } from '../../system/errors.ts';
import type { Logger } from '../../telemetry/log.ts';
import type { AgentIdentity } from './identity.ts';

const MAX_REPORT_BYTES = 4 * 2 ** 20;

export type Exchange = (node: string, report: NodeReport, isTls: boolean) => NodeReply;

export interface AgentServerOptions {
  identity: AgentIdentity;
  log: Logger;
  /** Whether a node still has an agent of a release without TLS. */
  hasPlainAgent: (node: string) => boolean;
  /** Undefined while this controller does not lead, or its caches may be stale. */
  exchange: () => Exchange | undefined;
}

interface Answer {
  status: number;
  body: unknown;
}

const refusal = (status: number, message: string): Answer => ({ status, body: { message } });

/** Takes agents' reports, and answers with their orders. */
export function agentServer(options: AgentServerOptions): RequestListener {
  return (request, response) => {
    void answer(request, options)
      .catch((error: unknown) => {
        if (error instanceof BodyTooLarge) return refusal(413, error.message);
        if (error instanceof SyntaxError) return refusal(400, `the report is not JSON: ${error.message}`);
        options.log.warn("an agent's report could not be taken", { error: messageOf(error) });
        return refusal(503, 'the report could not be taken; try again');
      })
      .then(({ status, body }) => {
        // Closing sends the agent's next try through the Service again, and so in time to the leader.
        response.writeHead(status, {
          'content-type': 'application/json',
          ...(status !== 200 && { connection: 'close' }),
        });
        response.end(JSON.stringify(body));
      });
  };
}

const NOT_LEADING = refusal(503, 'this controller is not leading');

async function answer(request: IncomingMessage, options: AgentServerOptions): Promise<Answer> {
  const { identity, exchange, hasPlainAgent } = options;
  if (request.method !== 'POST' || request.url !== NODE_REPORT_PATH)
    return refusal(404, `agents POST to ${NODE_REPORT_PATH}`);
  if (!exchange()) return NOT_LEADING;
  const token = /^Bearer (\S+)$/.exec(request.headers.authorization ?? '')?.[1];
  const isTls = isEncrypted(request);
  const node = token === undefined ? undefined : await identity.nodeOf(token, isTls);
  if (node === undefined) return refusal(401, "the bearer token is not an agent's");
  if (!isTls && !hasPlainAgent(node)) return refusal(403, `the agent of ${node} uses TLS, so no plain report is taken`);
  const report = NodeReport.safeParse(JSON.parse((await readBody(request, MAX_REPORT_BYTES)).toString()));
  if (!report.success) return refusal(400, z.prettifyError(report.error));
  const reply = exchange()?.(node, report.data, isTls && !hasPlainAgent(node));
  return reply ? { status: 200, body: reply } : NOT_LEADING;
}
