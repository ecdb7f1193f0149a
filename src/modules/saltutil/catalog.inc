BRINE_MODULE("salt", declare_orchestration)
BRINE_MODULE("saltutil", declare_saltutil)
BRINE_MODULE("saltutil", declare_saltutil_sync)
BRINE_MODULE("publish", declare_publish)
