BRINE_MODULE("git", declare_git_checkouts)
BRINE_MODULE("git", declare_git)
BRINE_MODULE("git", declare_git_functions)
