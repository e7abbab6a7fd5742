// What a release is called and where it goes. All of it follows from the repository and the tag, so a fork publishes its own.

export interface Release {
  version: string;
  isPrerelease: boolean;
  /** The repository's page. */
  source: string;
  /** The image's name, with no tag. */
  imageRepository: string;
  /** What `helm push` takes. Helm adds the chart's name. */
  charts: string;
}

const REGISTRY = 'ghcr.io';

/** A semantic version with no build metadata, since an image's tag cannot hold a "+". */
const TAG = /^v(\d+\.\d+\.\d+(-[\dA-Za-z-]+(?:\.[\dA-Za-z-]+)*)?)$/;

/** One part of a name, by the OCI distribution specification. GitHub allows more. */
const OCI_COMPONENT = /^[a-z\d]+(?:(?:\.|__?|-+)[a-z\d]+)*$/;

/** `declared` has each version that the checkout states, by where it stands. Throws unless all are the tag's. */
export function releaseOf(repository: string, tag: string, declared: Record<string, string>): Release {
  const [, version, prerelease] = TAG.exec(tag) ?? [];
  if (version === undefined) {
    throw new Error(`The tag ${JSON.stringify(tag)} is not a version. Use one such as v1.2.3 or v1.2.3-rc.1.`);
  }
  const stale = Object.entries(declared).filter(([, each]) => each !== version);
  if (stale.length > 0) {
    const found = stale.map(([place, each]) => `${place} is ${each}`).join(', and ');
    throw new Error(
      `The tag is ${tag}, but ${found}. Set each to ${version}, run npm run generate, and tag that commit.`,
    );
  }
  const path = repository.toLowerCase();
  const parts = path.split('/');
  if (parts.length !== 2 || !parts.every((part) => OCI_COMPONENT.test(part))) {
    throw new Error(
      `${JSON.stringify(repository)} cannot name an image. It must be OWNER/NAME, each of letters and digits joined by ".", "_" or "-".`,
    );
  }
  return {
    version,
    isPrerelease: prerelease !== undefined,
    source: `https://github.com/${repository}`,
    imageRepository: `${REGISTRY}/${path}`,
    charts: `oci://${REGISTRY}/${path}/charts`,
  };
}

/** The release's page: how to install each of its parts. */
export function notesOf({ version, source, imageRepository, charts }: Release): string {
  return [
    '```sh',
    `helm install headwater ${charts}/headwater --version ${version} --namespace headwater-system --create-namespace`,
    `npm install ${source}/releases/download/v${version}/headwater-${version}.tgz`,
    '```',
    '',
    `The image is \`${imageRepository}:${version}\`, for amd64 and arm64.`,
    '',
  ].join('\n');
}
