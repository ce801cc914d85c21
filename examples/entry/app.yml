language: go
script:
  - go mod init flashjudge/examples/entry
  - go build -o entry .
  - csv() { echo "$1"; MYSQL_PWD=$DB_PASS mariadb --no-defaults -h "$DB_HOST" -P "$DB_PORT" -u "$DB_USER" -BN "$DB_NAME" -e "select $1 from $2" | tr '\t' ,; }
  - csv id,name,password user > users.csv
  - csv id,stock,price food > foods.csv
  # The first node to get here keeps the sale, and the others pass their requests on to it.
  - redis-cli setnx primary "$APP_HOST:$APP_PORT"
  - ./entry -listen "$APP_HOST:$APP_PORT" -primary "$(redis-cli get primary)"
