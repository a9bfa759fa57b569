"""Why a request failed, how to say so, and when to send it again."""
