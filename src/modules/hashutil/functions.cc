#include "base/digest.h"
#include "base/text.h"
#include "function/registry.h"
#include "modules/shared/text_file.h"
#include "os/files.h"

namespace brine::modules {
namespace {

struct HashArgs {
  std::string text;
  std::string algorithm = "md5";
  std::string secret;
  std::string challenge;
  std::string path;
};

Value digest(Context&, const HashArgs& args) { return hex_digest(args.algorithm, args.text); }
Value digest_file(Context&, const HashArgs& args) { return os::hash_file(args.text, args.algorithm); }
Value md5(Context&, const HashArgs& args) { return hex_digest("md5", args.text); }
Value sha256(Context&, const HashArgs& args) { return hex_digest("sha256", args.text); }
Value sha512(Context&, const HashArgs& args) { return hex_digest("sha512", args.text); }
Value encode(Context&, const HashArgs& args) { return base64_encode(args.text); }
Value compute_hmac(Context&, const HashArgs& args) { return to_hex(hmac("sha256", args.secret, args.text)); }

Value encode_in_lines(Context&, const HashArgs& args) {
  constexpr std::size_t bytes_in_a_line = 57;  // 76 characters, as MIME has them
  std::string lines;
  for (std::size_t start = 0; start < args.text.size(); start += bytes_in_a_line) {
    lines += base64_encode(std::string_view(args.text).substr(start, bytes_in_a_line)) + "\n";
  }
  return lines;
}

Value decode(Context&, const HashArgs& args) {
  auto data = base64_decode(args.text);
  if (!data) throw Error("the text is not base64");
  return Value::text_or_bytes(std::move(*data));
}

Value encode_file(Context& context, const HashArgs& args) {
  return encode_in_lines(context, {os::read_file(args.text)});
}

Value decode_to_file(Context& context, const HashArgs& args) {
  rewrite_file(args.path, decode(context, args).as_string());
  return true;
}

/// The two are hashed again, so that the time taken says nothing of where they differ.
bool is_same_code(std::string_view left, std::string_view right) {
  const std::string key = random_bytes(32);
  return hmac("sha256", key, left) == hmac("sha256", key, right);
}

Value check_hmac(Context&, const HashArgs& args) {
  return is_same_code(hmac("sha256", args.secret, args.text), base64_decode(args.challenge).value_or(""));
}

Value check_github(Context&, const HashArgs& args) {
  const Strings parts = split(args.challenge, "=", 1);
  if (parts.size() != 2) throw Error("The signature must be ALGORITHM=DIGITS");
  return is_same_code(to_hex(hmac(parts[0], args.secret, args.text)), parts[1]);
}

Declaration<HashArgs> declare(Module& module, std::string_view name, Value (*body)(Context&, const HashArgs&),
                              std::string_view doc) {
  return module.function(name, body, doc).required("instr", &HashArgs::text, "The text.").self_contained();
}

}  // namespace

void declare_hashutil(Module& module) {
  constexpr std::string_view algorithm_doc = "md5, sha256, sha512 or another.";
  declare(module, "hashutil.digest", &digest, "Return the hash of a text.")
      .optional("checksum", &HashArgs::algorithm, algorithm_doc);
  declare(module, "hashutil.md5_digest", &md5, "Return the MD5 hash of a text.");
  declare(module, "hashutil.sha256_digest", &sha256, "Return the SHA-256 hash of a text.");
  declare(module, "hashutil.sha512_digest", &sha512, "Return the SHA-512 hash of a text.");
  declare(module, "hashutil.base64_b64encode", &encode, "Return a text in base64, on one line.");
  declare(module, "hashutil.base64_encodestring", &encode_in_lines, "Return a text in base64, in lines.");
  declare(module, "hashutil.base64_b64decode", &decode, "Decode base64.");
  module.function_alias("hashutil.base64_decodestring", "hashutil.base64_b64decode");
  module.function("hashutil.digest_file", &digest_file, "Return the hash of a file.")
      .required("infile", &HashArgs::text, "Its path.")
      .optional("checksum", &HashArgs::algorithm, algorithm_doc);
  module.function("hashutil.base64_encodefile", &encode_file, "Return a file in base64, in lines.")
      .required("fname", &HashArgs::text, "Its path.");
  module.function("hashutil.base64_decodefile", &decode_to_file, "Decode base64 into a file.")
      .required("instr", &HashArgs::text, "The text.")
      .required("outfile", &HashArgs::path, "The file.");
  const auto checker = [&](std::string_view name, auto body, std::string_view challenge_doc) {
    module.function(name, body, "Say whether a text was signed with a key.")
        .required("string", &HashArgs::text, "The text.")
        .required("shared_secret", &HashArgs::secret, "The key.")
        .required("challenge_hmac", &HashArgs::challenge, challenge_doc)
        .self_contained();
  };
  checker("hashutil.hmac_signature", &check_hmac, "Its HMAC-SHA256, in base64.");
  checker("hashutil.github_signature", &check_github, "Its HMAC, as ALGORITHM=DIGITS.");
  module.function("hashutil.hmac_compute", &compute_hmac, "Return the HMAC-SHA256 of a text.")
      .required("string", &HashArgs::text, "The text.")
      .required("shared_secret", &HashArgs::secret, "The key.")
      .self_contained();
}

}  // namespace brine::modules
