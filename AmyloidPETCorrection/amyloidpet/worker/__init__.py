"""The child process that works for an application which must not block: a job folder in, a job folder out."""
