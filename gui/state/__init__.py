"""What the window holds, the commands that change it, and the jobs that compute from it."""
