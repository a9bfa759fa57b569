import type { ChangeComments } from "./changeComments";
import type { Changes } from "./changes";
import type { Chats } from "./chats";
import type { HunkReview } from "./hunkReview";
import type { Panel } from "./panel";
import type { Server } from "./server";
import type { SideDocuments } from "./sideDocuments";

/** The long-lived parts of the extension, for the modules that connect them. */
export interface Parts {
  readonly server: Server;
  readonly chats: Chats;
  readonly panel: Panel;
  readonly reviews: HunkReview;
  readonly changes: Changes;
  readonly comments: ChangeComments;
  readonly documents: SideDocuments;
}
