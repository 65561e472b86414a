"""What both packages need, and that is not about biology: errors, options, threads and progress."""
