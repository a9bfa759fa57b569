/** The words of whatever was thrown. The server writes its errors for the user. */
export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}
