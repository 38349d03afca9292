import java.io.IOException;
import java.io.Reader;
import java.nio.file.Files;
import java.nio.file.Paths;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.PreparedStatement;
import java.sql.SQLException;
import java.sql.Types;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.stream.Collectors;

/**
 * Upserts a delimited file in one transaction. The first column is the key.
 *
 * <p>Arguments: FILE DELIMITER URL USER PASSWORD TABLE COLUMN...
 */
public class JdbcUpsert {
  private static final int BATCH = 1000;

  private final Reader input;
  private final char delimiter;
  private final char[] buffer = new char[1 << 16];
  private final StringBuilder field = new StringBuilder();
  private int at;
  private int end;

  JdbcUpsert(Reader input, char delimiter) {
    this.input = input;
    this.delimiter = delimiter;
  }

  private int peek() throws IOException {
    if (at == end) {
      at = 0;
      end = Math.max(input.read(buffer), 0);
    }
    return at < end ? buffer[at] : -1;
  }

  private String nextField() throws IOException {
    field.setLength(0);
    boolean quoted = false;
    for (int c; (c = peek()) >= 0; ) {
      at++;
      if (c == '"' && quoted && peek() == '"') {
        field.append(buffer[at++]);
      } else if (c == '"') {
        quoted = !quoted;
      } else if (!quoted && (c == delimiter || c == '\n')) {
        break;
      } else {
        field.append((char) c);
      }
    }
    return field.toString();
  }

  private void send(PreparedStatement statement, int columns) throws IOException, SQLException {
    for (int rows = 1; peek() >= 0; rows++) {
      for (int column = 1; column <= columns; column++) {
        String value = nextField();
        if (value.equals("\\N")) {
          statement.setNull(column, Types.NULL);
        } else {
          statement.setString(column, value);
        }
      }
      statement.addBatch();
      if (rows % BATCH == 0) {
        statement.executeBatch();
      }
    }
    statement.executeBatch();
  }

  public static void main(String[] args) throws IOException, SQLException {
    List<String> columns = Arrays.asList(args).subList(6, args.length);
    String sql =
        String.format(
            "insert into %s (%s) values (%s) on duplicate key update %s",
            args[5],
            String.join(", ", columns),
            String.join(", ", Collections.nCopies(columns.size(), "?")),
            columns.stream()
                .skip(1)
                .map(name -> name + " = values(" + name + ")")
                .collect(Collectors.joining(", ")));
    try (Reader input = Files.newBufferedReader(Paths.get(args[0]));
        Connection connection = DriverManager.getConnection(args[2], args[3], args[4]);
        PreparedStatement statement = connection.prepareStatement(sql)) {
      connection.setAutoCommit(false);
      new JdbcUpsert(input, args[1].charAt(0)).send(statement, columns.size());
      connection.commit();
    }
  }
}
