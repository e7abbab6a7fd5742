/** Encodes every byte of the text's UTF-8, for a caller that has picked out what must be escaped. */
export function percentEncode(text: string): string {
  return Buffer.from(text).toString('hex').toUpperCase().replace(/../g, '%$&');
}
