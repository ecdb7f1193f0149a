#pragma once

#include "function/registry.h"

namespace brine::runners {

void declare_cache_runners(Module& module);
void declare_config_runners(Module& module);
void declare_doc_runners(Module& module);
void declare_event_runners(Module& module);
void declare_file_roots_runners(Module& module);
void declare_fileserver_runners(Module& module);
void declare_git_pillar_runners(Module& module);
void declare_jobs_runners(Module& module);
void declare_key_runners(Module& module);
void declare_manage_runners(Module& module);
void declare_match_runners(Module& module);
void declare_mine_runners(Module& module);
void declare_minions_runners(Module& module);
void declare_pillar_roots_runners(Module& module);
void declare_pillar_runners(Module& module);
void declare_rollout_runner(Module& module);
void declare_salt_runners(Module& module);
void declare_saltutil_runners(Module& module);
void declare_state_runners(Module& module);
void declare_steering_runners(Module& module);
void declare_survey_runners(Module& module);
void declare_test_runners(Module& module);
void declare_wheel_key_runners(Module& module);

}  // namespace brine::runners
