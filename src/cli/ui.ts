import { messageOf } from '../system/errors.ts';
import { port } from '../system/flags.ts';
import { pageDocument } from '../ui/document.ts';
import { servePage, UI_HOST } from '../ui/server.ts';
import { clusterCommand, type ClusterFlags, withReader } from './cluster.ts';
import { printProgress, printResult } from './output.ts';

const DEFAULT_PORT = 7430;

export const uiCommand = clusterCommand('ui', "Serve a read-only page of a namespace's StreamApps, on loopback.")
  .argument('[app]', 'the StreamApp to show first')
  .option('--port <port>', 'the local port; 0 takes any that is free', port, DEFAULT_PORT)
  .action((app: string | undefined, flags: ClusterFlags & { port: number }) =>
    withReader(flags, async (reader) => {
      const { Feed } = await import('../ui/feed.ts');
      const feed = new Feed(reader, app);
      // Fail early, so that a wrong cluster or name is reported in the terminal and not on the page.
      await (app === undefined ? feed.names() : reader.stored(app));
      const site = { document: await pageDocument(), look: (name?: string) => feed.look(name) };
      const server = await servePage(site, flags.port).catch((error: unknown) => {
        const cause = messageOf(error);
        throw new Error(`port ${flags.port} cannot be used (${cause}); choose another with --port`);
      });
      const interrupted = new Promise((resolve) => process.once('SIGINT', resolve).once('SIGTERM', resolve));
      const address = server.address();
      const url = `http://${UI_HOST}:${typeof address === 'object' && address ? address.port : flags.port}/`;
      printProgress(`Showing namespace ${reader.namespace} of ${reader.context}. Stop with Ctrl-C.`);
      printResult(flags, { url }, () => url);
      await interrupted;
      server.close().closeAllConnections();
    }),
  );
