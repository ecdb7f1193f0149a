#pragma once

#include "function/context.h"
#include "modules/x509/profile.h"

/// Who signs: this minion, perhaps under a signing policy, or a CA minion that is asked through the master.
namespace brine::modules::pki {

class Signer {
 public:
  /// `server` and `policy` may be empty.
  Signer(Context& context, std::string server, std::string policy, const Dict& options);

  /// The policy. A CA keeps its key to itself.
  Dict policy() const;
  /// How `current` differs from what would be signed now, its dates aside.
  Dict differences(const Certificate& current) const;
  /// Throws for options that sign() would refuse, as far as can be told without a CA and with the files that exist.
  void check() const;
  Certificate sign(const Certificate* previous) const;

 private:
  Value ask(List arguments) const;
  /// Nothing when the CA runs the module that came before x509_v2.
  std::optional<Value> ask_current(const Dict& request, bool for_policy) const;
  Value ask_older(bool rehearses) const;
  Dict request() const;
  Dict older_differences(const Certificate& current) const;

  Context& context_;
  std::string server_;
  std::string policy_;
  Dict options_;
};

/// The CA's side: what `x509.sign_remote_certificate` returns to a minion of either module.
Value answer_request(Context& context, const Value& first, const Dict& options, bool for_policy);

}  // namespace brine::modules::pki
