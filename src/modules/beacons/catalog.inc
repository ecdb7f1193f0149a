BRINE_MODULE("beacons", declare_beacons)
BRINE_MODULE("beacon", declare_beacon_states)
BRINE_MODULE("saltutil", declare_saltutil_beacons)
