#include <security/pam_appl.h>

#include <cstdlib>
#include <cstring>

#include "base/error.h"
#include "base/shared_library.h"
#include "logins/sources.h"
#include "os/accounts.h"

namespace brine::logins {
namespace {

/// Gives the password to a hidden prompt, and the name to a shown one. PAM frees the answers.
int converse(int count, const pam_message** messages, pam_response** responses, void* data) {
  const Credentials& credentials = *static_cast<const Credentials*>(data);
  *responses = static_cast<pam_response*>(std::calloc(count, sizeof(pam_response)));
  if (*responses == nullptr) return PAM_BUF_ERR;
  for (int index = 0; index < count; ++index) {
    const int style = messages[index]->msg_style;
    if (style == PAM_PROMPT_ECHO_OFF) (*responses)[index].resp = ::strdup(credentials.password.c_str());
    if (style == PAM_PROMPT_ECHO_ON) (*responses)[index].resp = ::strdup(credentials.user.c_str());
  }
  return PAM_SUCCESS;
}

Strings groups_of(const std::string& name) {
  Strings names;
  const auto user = os::find_user(name);
  for (const unsigned id : user ? os::group_ids_of(*user) : std::vector<unsigned>()) {
    if (const auto group = os::find_group(id)) names.push_back(group->name);
  }
  return names;
}

}  // namespace

std::optional<Account> check_pam(const config::Config& config, const Credentials& credentials) {
  const SharedLibrary pam("libpam.so.0");
  const std::string service = config.text("auth.pam.service");
  const pam_conv conversation{&converse, const_cast<Credentials*>(&credentials)};
  pam_handle_t* handle = nullptr;
  int status = BRINE_IMPORT(pam, pam_start)(service.c_str(), credentials.user.c_str(), &conversation, &handle);
  if (status != PAM_SUCCESS) throw Error("Cannot start the PAM service '{}'", service);

  // Without the flag, an account that has no password takes any.
  constexpr int flags = PAM_SILENT | PAM_DISALLOW_NULL_AUTHTOK;
  status = BRINE_IMPORT(pam, pam_authenticate)(handle, flags);
  if (status == PAM_SUCCESS) status = BRINE_IMPORT(pam, pam_acct_mgmt)(handle, flags);
  BRINE_IMPORT(pam, pam_end)(handle, status);
  if (status == PAM_SUCCESS) return Account{groups_of(credentials.user)};
  if (os::current_uid() != 0 && status == PAM_AUTHINFO_UNAVAIL)
    throw Error("PAM cannot read the passwords. A master that is not root needs the group `shadow`");
  return std::nullopt;
}

}  // namespace brine::logins
