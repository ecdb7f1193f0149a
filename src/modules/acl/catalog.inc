BRINE_MODULE("acl", declare_acl)
