/** Lends the server what the editor's other language servers know. */

import * as vscode from "vscode";

import type {
  DiagnosticsParams,
  EditorDiagnostic,
  EditorDiagnostics,
  EditorLocation,
  EditorLocations,
  LocateParams,
} from "../generated/protocol";
import { openDocument, sameUri } from "./tabs";

const SEVERITIES: Record<vscode.DiagnosticSeverity, EditorDiagnostic["severity"]> = {
  [vscode.DiagnosticSeverity.Error]: "error",
  [vscode.DiagnosticSeverity.Warning]: "warning",
  [vscode.DiagnosticSeverity.Information]: "information",
  [vscode.DiagnosticSeverity.Hint]: "hint",
};

const PROVIDERS = {
  definition: "vscode.executeDefinitionProvider",
  references: "vscode.executeReferenceProvider",
};

/** Many servers publish in bursts: first syntax, then types. */
const SETTLE_MS = 250;
/** A file that was not open has not been looked at, and its old errors would later seem new. */
const FIRST_LOOK_MS = 600;

export async function diagnostics(params: DiagnosticsParams): Promise<EditorDiagnostics> {
  const uri = vscode.Uri.parse(params.uri);
  const waitMs = Math.max(params.waitMs, openDocument(uri) ? 0 : FIRST_LOOK_MS);
  const published = waitMs > 0 ? nextPublication(uri, waitMs) : undefined;
  // Most language servers look only at open documents. One that cannot be opened has no problems.
  await vscode.workspace.openTextDocument(uri).then(undefined, () => undefined);
  await published;
  return {
    diagnostics: vscode.languages.getDiagnostics(uri).map((found) => ({
      line: found.range.start.line + 1,
      severity: SEVERITIES[found.severity],
      message: found.message,
      ...(found.source !== undefined && { source: found.source }),
    })),
  };
}

export async function locate(params: LocateParams): Promise<EditorLocations> {
  const document = await vscode.workspace.openTextDocument(vscode.Uri.parse(params.uri));
  const found = await vscode.commands.executeCommand<
    (vscode.Location | vscode.LocationLink)[] | undefined
  >(
    PROVIDERS[params.kind],
    document.uri,
    new vscode.Position(params.line - 1, params.prefix.length),
  );
  return { locations: (found ?? []).map(toLocation) };
}

function toLocation(place: vscode.Location | vscode.LocationLink): EditorLocation {
  const [uri, range] =
    "targetUri" in place
      ? [place.targetUri, place.targetSelectionRange ?? place.targetRange]
      : [place.uri, place.range];
  return { uri: uri.toString(), line: range.start.line + 1 };
}

function nextPublication(uri: vscode.Uri, limitMs: number): Promise<void> {
  return new Promise((resolve) => {
    let settling: NodeJS.Timeout | undefined;
    const limit = setTimeout(finish, limitMs);
    const listener = vscode.languages.onDidChangeDiagnostics(({ uris }) => {
      if (uris.some((changed) => sameUri(changed, uri))) {
        clearTimeout(settling);
        settling = setTimeout(finish, SETTLE_MS);
      }
    });

    function finish(): void {
      clearTimeout(limit);
      clearTimeout(settling);
      listener.dispose();
      resolve();
    }
  });
}
