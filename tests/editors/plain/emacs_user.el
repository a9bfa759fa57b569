;;; Sends the comment in cart.py and allows each card.  -*- lexical-binding: t -*-
;; Prints the prompts, the source buffer and the transcript buffer, with form feeds between.

(defun user-said (pattern)
  "The first group of PATTERN, or else its whole match, in the messages so far."
  (with-current-buffer "*Messages*"
    (let ((text (buffer-string)))
      (and (string-match pattern text) (or (match-string 1 text) (match-string 0 text))))))

(defun user-wait (test)
  (let ((deadline (+ (float-time) 60)) found)
    (while (not (setq found (funcall test)))
      (when (> (float-time) deadline) (error "It never happened: %S" test))
      (accept-process-output nil 0.05))
    found))

(defun user-print-once-it-holds (buffer text)
  (with-current-buffer buffer
    ;; Batch mode gets no file notifications, so this does what the timer would.
    (user-wait (lambda ()
                 (auto-revert-buffers)
                 (string-search text (buffer-string))))
    (when (buffer-modified-p) (error "%s would prompt to save" buffer))
    (princ (concat "\f" (buffer-string)))))

(setq auto-revert-use-notify nil
      completing-read-function
      (lambda (prompt choices &rest _)
        (princ prompt)
        (car (or (all-completions "Allow once" choices)
                 (all-completions "Send to Z Engine:" choices)))))

(let ((source (find-file "cart.py"))
      (last-nonmenu-event ?\r))
  (run-hooks 'post-command-hook)
  (user-wait #'eglot-current-server)
  (call-interactively #'eglot-code-actions)
  (let ((transcript
         (user-wait (lambda ()
                      (let ((path (user-said "The transcript is in \\(.*\\)")))
                        (if path (find-file-noselect path) (get-buffer "transcript.md")))))))
    (user-wait (lambda () (user-said "Completed\\. Changed cart\\.py")))
    (user-print-once-it-holds source "subtotal")
    (user-print-once-it-holds transcript "**Idle**")))
