#include "modules/file/signature.h"

#include <algorithm>

#include "modules/shared/packaged_tool.h"
#include "os/path.h"
#include "os/write.h"

namespace brine::modules {
namespace {

/// The primary keys of the good signatures. A key that has expired or was revoked gets VALIDSIG too, but no GOODSIG.
Strings signers_in(const std::string& status_lines) {
  Strings signers;
  bool is_good = false;
  for (const std::string& line : split_lines(status_lines)) {
    const Strings words = split_words(line);
    if (words.size() < 2 || words[0] != "[GNUPG:]") continue;
    if (words[1] == "NEWSIG" || words[1] == "GOODSIG") is_good = words[1] == "GOODSIG";
    if (words[1] == "VALIDSIG" && std::exchange(is_good, false)) signers.push_back(words.back());
  }
  return signers;
}

void verify(const Strings& files, const SignatureArgs& args, const std::string& signed_text_path = "") {
  if (args.backend != "gpg") throw Error("The sig_backend {} is not supported: only gpg is", args.backend);
  // Without options and a trust database, gpg makes no home folder and asks no key server.
  Strings argv{"gpg", "--batch", "--no-options", "--trust-model", "always", "--status-fd", "1"};
  if (!args.gnupg_home.empty()) extend(argv, {"--homedir", args.gnupg_home});
  if (!args.keyring.empty()) {
    if (os::is_absolute(args.keyring) && !os::exists(args.keyring)) throw Error("There is no keyring {}", args.keyring);
    extend(argv, {"--no-default-keyring", "--keyring", args.keyring});
  }
  if (!signed_text_path.empty()) extend(argv, {"--output", signed_text_path});
  extend(argv, {"--verify", "--"});
  extend(argv, files);
  const os::CommandResult result = os::run(tool_from("gnupg", argv));
  const Strings signers = signers_in(result.out);
  const auto has_signed = [&](const std::string& key) {
    return contains(signers, to_upper(replace_all(key, " ", "")));
  };
  constexpr std::string_view failure = "The file's signature could not be verified";
  const bool has_fault = contains(result.out, "[GNUPG:] BADSIG") || contains(result.out, "[GNUPG:] ERROR proc_pkt");
  if (signers.empty() || has_fault) throw Error("{}: {}", failure, complaint_of(result));
  if (!args.signed_by_any.empty() && std::none_of(args.signed_by_any.begin(), args.signed_by_any.end(), has_signed))
    throw Error("{}: None of the public keys listed in signed_by_any provided a valid signature", failure);
  for (const std::string& key : args.signed_by_all) {
    if (!has_signed(key))
      throw Error("{}: Public key {} has not provided a valid signature, but was listed in signed_by_all", failure,
                  key);
  }
}

std::string fetch_beside(Context& context, const SourceFile& source, const std::string& url) {
  return fetch_source(context,
                      {.url = url, .saltenv = source.saltenv, .skip_verify = true, .verify_ssl = source.verify_ssl});
}

/// Of a file that holds its own signature, only the signed part counts.
std::string signed_listing(Context& context, const SourceFile& source, const SignatureArgs& args) {
  const std::string listing = fetch_beside(context, source, source.hash);
  if (args.hash_signature.is_string()) {
    verify({fetch_beside(context, source, args.hash_signature.str()), listing}, args);
    return os::read_file(listing);
  }
  const os::WriteAccess scratch(os::WriteAccess::allowed);
  const os::TemporaryDirectory folder;
  verify({listing}, args, folder.path() + "/signed");
  return os::read_file(folder.path() + "/signed");
}

}  // namespace

SourceFile with_signed_digest(Context& context, SourceFile source, const SignatureArgs& args) {
  if (!args.hash_signature.truthy()) return source;
  if (!contains(source.hash, "/") || source.skip_verify)
    throw Error("source_hash_sig needs a source_hash that is the address of a checksum file, and no skip_verify");
  const std::string file_name = os::base_name(source.url.substr(0, source.url.find_first_of("?#")));
  const auto checksum = Checksum::find_in(signed_listing(context, source, args), {source.hash_name, file_name});
  if (!checksum)
    throw Error("The signed part of {} lists no digest for {}", without_credentials(source.hash), file_name);
  source.hash = checksum->algorithm + "=" + checksum->digest;
  return source;
}

void check_signature(Context& context, const SourceFile& source, const std::string& path, const SignatureArgs& args) {
  if (args.hash_signature.truthy()) {
    // The digest of a salt:// source is otherwise not looked at.
    const auto expected = Checksum::parse(source.hash);
    if (!expected || !expected->matches(path))
      throw Error("{} does not have the digest that was signed", without_credentials(source.url));
  }
  if (args.signature.is_string() && args.signature.truthy())
    return verify({fetch_beside(context, source, args.signature.str()), path}, args);
  const bool names_signers = !args.signed_by_any.empty() || !args.signed_by_all.empty();
  if (args.signature.truthy() || (names_signers && !args.hash_signature.truthy())) verify({path}, args);
}

}  // namespace brine::modules
