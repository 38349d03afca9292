#include "clients/mysql/jdbc.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <map>

#include "dray/error.h"
#include "dray/text.h"

namespace dray::mysql {
namespace {

// Each list of names has a space before and after every name.

// These concern only the driver: its batching, caches, pools, logs, time-outs and Java types.
constexpr std::string_view kTuning =
    " allowLoadLocalInfile allowLoadLocalInfileInPath allowLocalInfile allowMasterDownConnections"
    " allowMultiQueries allowPublicKeyRetrieval allowReplicaDownConnections"
    " allowSlaveDownConnections allowSourceDownConnections allowUrlInLocalInfile"
    " alwaysSendSetIsolation assureReadOnly authenticationPlugins autoClosePStmtStreams autocommit"
    " autoDeserialize autoReconnect autoReconnectForPools autoSlowLog blankTableNameMeta"
    " blobSendChunkSize cacheCallableStmts cacheDefaultTimeZone cachePrepStmts"
    " cacheResultSetMetadata cacheServerConfiguration callableStmtCacheSize clobberStreamingResults"
    " compensateOnDuplicateKeyUpdateCounts connectionAttributes connectTimeout continueBatchOnError"
    " databaseTerm defaultFetchSize detectCustomCollations disabledAuthenticationPlugins"
    " disableMariaDbDriver disablePipeline disconnectOnExpiredPasswords"
    " dontCheckOnDuplicateKeyUpdateInSQL dontTrackOpenResources dumpQueriesOnException"
    " elideSetAutoCommits emulateLocators emulateUnsupportedPstmts enableEscapeProcessing"
    " enablePacketDebug enableQueryTimeouts explainSlowQueries failOverReadOnly"
    " fallbackToSystemKeyStore gatherPerfMetrics generateSimpleParameterMetadata"
    " getProceduresReturnsFunctions holdResultsOpenOverStatementClose ignoreNonTxTables"
    " includeInnodbStatusInDeadlockExceptions includeThreadDumpInDeadlockExceptions"
    " includeThreadNamesAsStatementComment initialTimeout interactiveClient largeRowSizeThreshold"
    " locatorFetchBufferSize log logger logSlowQueries logXaCommands maintainTimeStats"
    " maxAllowedPacket maxIdleTime maxPoolSize maxQuerySizeToLog maxReconnects metadataCacheSize"
    " minPoolSize netTimeoutForStreamingResults noAccessToProcedureBodies nullCatalogMeansCurrent"
    " nullDatabaseMeansCurrent nullNamePatternMatchesAll paranoid pedantic permitMysqlScheme"
    " pinGlobalTxToPhysicalConnection pool poolName poolValidMinDelay prepStmtCacheSize"
    " prepStmtCacheSqlLimit processEscapeCodesForPrepStmts profileSQL queriesBeforeRetryMaster"
    " queriesBeforeRetrySource queryTimeoutKillsConnection readOnlyPropagatesToServer"
    " reconnectAtTxEnd registerJmxPool relaxAutoCommit resultSetSizeThreshold retriesAllDown"
    " returnMultiValuesGeneratedIds rewriteBatchedStatements rollbackOnPooledClose"
    " roundRobinLoadBalance scrollTolerantForwardOnly secondsBeforeRetryMaster"
    " secondsBeforeRetrySource slowQueryThresholdMillis socketTimeout strictUpdates"
    " tcpAbortiveClose tcpKeepAlive tcpKeepCount tcpKeepIdle tcpKeepInterval tcpNoDelay tcpRcvBuf"
    " tcpSndBuf tcpTrafficClass traceProtocol trackSessionState transactionIsolation"
    " transactionReplay treatMysqlDatetimeAsTimestamp treatUtilDateAsTimestamp useAffectedRows"
    " useBatchMultiSend useBulkStmts useBulkStmtsForInserts useColumnNamesInFindColumn"
    " useCompression useConfigs useCursorFetch useDynamicCharsetInfo useFastDateParsing"
    " useHostsInPrivileges useInformationSchema useLocalSessionState useLocalTransactionState"
    " useMysqlMetadata useNanosForElapsedTime useOldAliasMetadataBehavior"
    " useOnlyServerErrorMessages usePipelineAuth useReadAheadInput useResetConnection"
    " useServerPrepStmts useSqlStateCodes useStreamLengthsInPrepStmts useUnbufferedInput useUnicode"
    " useUsageAdvisor ";

// By these the driver changes values. dray does as it does for the `agreeing` values.
struct Difference {
  std::string_view names;
  std::string_view agreeing;
  std::string_view explanation;
};

constexpr auto kDifferences = std::to_array<Difference>({
    {" serverTimezone connectionTimeZone timezone ",
     " utc gmt etc/utc z +00:00 gmt+0 disable disabled ",
     "dray takes DATETIME as it is stored and TIMESTAMP in UTC; time_zone sets the zone of text"},
    {" useTimezone useLegacyDatetimeCode useJDBCCompliantTimezoneShift preserveInstants"
     " forceConnectionTimeZoneToSession noTimezoneConversionForTimeType useGmtMillisForDatetimes"
     " noDatetimeStringSync ",
     " false ", "dray shifts no time"},
    {" zeroDateTimeBehavior ", " exception ",
     "dray keeps zero dates where the target can hold them; see the option zero_dates"},
    {" characterEncoding characterSetResults clobCharacterEncoding connectionCollation"
     " passwordCharacterEncoding ",
     " utf8 utf-8 utf8mb4 ", "dray speaks UTF-8, and the server converts to and from each column"},
    {" tinyInt1isBit transformedBitIsBoolean yearIsDateType ", " false ",
     "TINYINT(1) and YEAR stay numbers"},
    {" blobsAreStrings functionsNeverReturnBlobs padCharsWithSpace emptyStringsConvertToZero"
     " allowNanAndInf ",
     " false ", "dray changes no value"},
    {" jdbcCompliantTruncation sendFractionalSeconds sendFractionalSecondsForTime"
     " useFractionalSeconds ",
     " true ", "dray rejects a value that does not fit its column"},
    {" createDatabaseIfNotExist ", " false ", "dray creates no database"},
});

struct Refusal {
  std::string_view names;
  std::string_view hint;
};

constexpr auto kRefusals = std::to_array<Refusal>({
    {" sessionVariables initSql ",
     "dray sets its own session, so that no value changes; remove it if the job does not need it"},
    {" maxRows ", "remove it, and use --limit"},
    {" trustCertificateKeyStoreUrl trustCertificateKeyStoreType trustCertificateKeyStorePassword"
     " trustStore trustStoreType trustStorePassword fallbackToSystemTrustStore ",
     "dray reads no Java key store; remove it, and give the authority's PEM file as ssl_ca"},
    {" clientCertificateKeyStoreUrl clientCertificateKeyStoreType clientCertificateKeyStorePassword"
     " keyStore keyStoreType keyStorePassword keyPassword ",
     "dray reads no Java key store; remove it, and give PEM files as ssl_cert and ssl_key"},
    {" socketFactory socksProxyHost socksProxyPort cloudSqlInstance dnsSrv pipe localSocketAddress"
     " host port ",
     "dray connects straight to the URL's host, or to the option socket"},
    {" queryInterceptors statementInterceptors exceptionInterceptors propertiesTransform"
     " connectionLifecycleInterceptors credentialType ",
     "dray runs no Java class; remove it if the job does not need it"},
    {" tlsCiphersuites enabledSSLCipherSuites ", "remove it, and put ssl-cipher in ~/.my.cnf"},
    {" password2 password3 ", "use an account with one password"},
});

constexpr auto kParts = std::to_array<std::pair<std::string_view, Part>>({
    {" user username ", Part::user},
    {" password password1 ", Part::password},
    {" localSocket ", Part::socket},
    {" serverSslCert ", Part::ssl_ca},
    {" serverRSAPublicKeyFile ", Part::server_public_key},
    {" tlsVersions enabledTLSProtocols enabledSslProtocolSuites ", Part::tls_version},
    {" sslMode ", Part::ssl_mode},
});

constexpr std::string_view kSslSwitches =
    " useSSL requireSSL verifyServerCertificate trustServerCertificate"
    " disableSslHostnameVerification ";

bool is_in(std::string_view list, std::string_view word) {
  return word.find(' ') == std::string_view::npos &&
         lower(list).find(fmt::format(" {} ", lower(word))) != std::string::npos;
}

class Properties {
 public:
  Properties(Driver driver, Url& url) : driver_(driver), url_(url) {}

  void take(std::string_view pair) {
    ++count_;
    if (pair.starts_with("amp;")) pair.remove_prefix(4);  // Copied from XML.
    if (pair.empty()) return;
    const std::size_t equals = pair.find('=');
    if (equals == std::string_view::npos) return take_other(pair, "true");
    const std::string_view name = trimmed(pair.substr(0, equals));
    const std::string value = decoded(trimmed(pair.substr(equals + 1)));
    for (const auto& [names, part] : kParts) {
      if (is_in(names, name)) return take_part(part, name, value);
    }
    take_other(name, value);
  }

  // sslMode overrides the switches that came before it.
  void settle_ssl_mode() {
    if (const char* mode = driver_ == Driver::mysql ? mysql_ssl_mode() : mariadb_ssl_mode()) {
      url_.parts.emplace(Part::ssl_mode, mode);
    }
  }

 private:
  // MariaDB's driver decodes nothing.
  std::string decoded(std::string_view value) const {
    std::string text(value);
    if (driver_ == Driver::mariadb) return text;
    std::ranges::replace(text, '+', ' ');
    return percent_decoded(text);
  }

  [[noreturn]] static void refuse(std::string_view name, std::string_view problem,
                                  std::string_view hint) {
    throw Error(Code::usage, "", fmt::format("the JDBC property {} {}", name, problem),
                std::string(hint));
  }

  void take_part(Part part, std::string_view name, const std::string& value) {
    if (part == Part::ssl_mode && !ssl_mode_of(value)) {
      refuse(name, "has an unknown value",
             "use DISABLED, PREFERRED, REQUIRED, VERIFY_CA or VERIFY_IDENTITY");
    }
    if (part == Part::ssl_ca && (value.starts_with("classpath:") || value.starts_with("-----"))) {
      refuse(name, "names no file", "remove it, and give a PEM file as ssl_ca");
    }
    past_password_ = past_password_ || part == Part::password;
    if (part == Part::password || !value.empty()) url_.parts[part] = value;
  }

  void take_other(std::string_view name, const std::string& value) {
    if (is_in(kTuning, name)) return;
    if (is_in(" defaultAuthenticationPlugin ", name)) {
      if (lower(value).find("clear") != std::string::npos) {
        url_.parts[Part::cleartext_password] = "true";
      }
      return;
    }
    if (is_in(kSslSwitches, name)) {
      const std::optional<bool> on = flag_of(value);
      if (!on) refuse(name, "is neither true nor false", "separate properties with &");
      switches_[lower(name)] = *on;
      return;
    }
    for (const Difference& difference : kDifferences) {
      if (!is_in(difference.names, name)) continue;
      if (is_in(difference.agreeing, value)) return;
      url_.notes.push_back(
          fmt::format("the JDBC property {} has no effect: {}", name, difference.explanation));
      return;
    }
    for (const Refusal& refusal : kRefusals) {
      if (is_in(refusal.names, name)) refuse(name, "cannot be honoured", refusal.hint);
    }
    refuse_unknown(name);
  }

  // Its name may be the rest of a password that holds an &.
  [[noreturn]] void refuse_unknown(std::string_view name) const {
    const bool plain =
        std::ranges::all_of(name, [](unsigned char letter) { return std::isalnum(letter) != 0; });
    if (plain && !past_password_) {
      refuse(dray::quoted(name), "is unknown to dray", "check its spelling, or remove it");
    }
    refuse(fmt::format("number {}", count_), "is unknown to dray",
           "check its spelling, or remove it; a password with an & can go in password_file");
  }

  bool is_on(const char* name) const { return switches_.contains(name) && switches_.at(name); }
  bool is_off(const char* name) const { return switches_.contains(name) && !switches_.at(name); }

  const char* mysql_ssl_mode() const {
    if (is_off("usessl")) return "disabled";
    if (is_on("verifyservercertificate")) return "verify_ca";
    if (is_on("requiressl") || is_on("trustservercertificate")) return "required";
    return nullptr;
  }

  const char* mariadb_ssl_mode() const {
    if (!is_on("usessl")) return mysql_ssl_mode();
    if (is_on("trustservercertificate")) return "required";
    return is_on("disablesslhostnameverification") ? "verify_ca" : "verify_identity";
  }

  Driver driver_;
  Url& url_;
  std::map<std::string, bool> switches_;
  int count_ = 0;
  bool past_password_ = false;
};

}  // namespace

void take_jdbc_properties(std::string_view query, Driver driver, Url& url) {
  Properties properties(driver, url);
  for (const std::string& pair : split_list(query, '&')) properties.take(pair);
  properties.settle_ssl_mode();
}

}  // namespace dray::mysql
