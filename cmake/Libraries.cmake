# crypt() is opened on first use, under a name that differs between distributions.
find_library(CRYPT crypt REQUIRED)
file(REAL_PATH ${CRYPT} crypt_file)
string(REGEX MATCH "libcrypt\\.so\\.[0-9]+" CRYPT_SONAME ${crypt_file})

if(BRINE_PORTABLE)
  set(CMAKE_FIND_LIBRARY_SUFFIXES .a .so)
  set(ZLIB_USE_STATIC_LIBS ON)
endif()

find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED)
find_package(SQLite3 REQUIRED)
find_package(ZLIB REQUIRED)
find_package(CLI11 REQUIRED)
find_library(UNISTRING unistring REQUIRED)

pkg_check_modules(MD REQUIRED IMPORTED_TARGET libmd)
pkg_check_modules(PCRE2 REQUIRED IMPORTED_TARGET libpcre2-8)
pkg_check_modules(YAML REQUIRED IMPORTED_TARGET yaml-0.1)
pkg_check_modules(PROMETHEUS REQUIRED IMPORTED_TARGET prometheus-cpp-pull)
pkg_check_modules(SSL REQUIRED IMPORTED_TARGET openssl>=3)  # salt-api alone
find_path(BEAST_HEADERS boost/beast.hpp REQUIRED)

# Headers only: these are opened on first use, which keeps them out of every program's start.
pkg_check_modules(CRYPTO REQUIRED libcrypto>=3)
pkg_check_modules(PQ REQUIRED libpq)
pkg_check_modules(CURL REQUIRED libcurl)
pkg_check_modules(ARCHIVE REQUIRED libarchive)
find_path(PAM_HEADERS security/pam_appl.h REQUIRED)
find_path(LDAP_HEADERS ldap.h REQUIRED)

pkg_check_modules(FMT REQUIRED fmt>=9)  # compiled in base/fmt_library.cc
find_path(RAPIDJSON_HEADERS rapidjson/reader.h REQUIRED)
find_path(MSGPACK_HEADERS msgpack.hpp REQUIRED)
