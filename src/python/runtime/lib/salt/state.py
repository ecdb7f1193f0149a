"""The arguments that are the state runner's, which a state leaves out of what it passes on."""

STATE_REQUISITE_KEYWORDS = frozenset("listen onchanges onchanges_any onfail onfail_all onfail_any onfail_stop prereq "
                                     "prerequired require require_any watch watch_any".split())
STATE_REQUISITE_IN_KEYWORDS = frozenset(name + "_in" for name in "listen onchanges onfail prereq require watch".split())
STATE_RUNTIME_KEYWORDS = frozenset(
    "check_cmd cmd_opts_exclude creates failhard fire_event fun onlyif order parallel prereq prereq_in prerequired "
    "reload_grains reload_modules reload_pillar retry runas runas_password saltenv state umask unless use use_in "
    "__env__ __id__ __orchestration_jid__ __prereq__ __prerequired__ __pub_arg __pub_fun __pub_jid __pub_pid __pub_ret "
    "__pub_tgt __pub_tgt_type __pub_user __sls__ __umask__".split())
STATE_INTERNAL_KEYWORDS = STATE_REQUISITE_KEYWORDS | STATE_REQUISITE_IN_KEYWORDS | STATE_RUNTIME_KEYWORDS
