BRINE_MODULE("selinux", declare_selinux)
BRINE_MODULE("selinux", declare_selinux_labels)
