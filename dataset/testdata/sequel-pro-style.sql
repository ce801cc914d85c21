# ************************************************************
# Written for these tests in the layout of a Sequel Pro export; it's not a real one.
# ************************************************************

/*!40101 SET NAMES utf8 */;
/*!40101 SET @OLD_SQL_MODE=@@SQL_MODE, SQL_MODE='NO_AUTO_VALUE_ON_ZERO' */;

# Dump of table food
# ------------------------------------------------------------

DROP TABLE IF EXISTS `food`;

CREATE TABLE `food` (
  `id` int(11) unsigned NOT NULL AUTO_INCREMENT,
  `stock` int(11) NOT NULL DEFAULT '0',
  `price` int(11) NOT NULL,
  PRIMARY KEY (`id`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8;

LOCK TABLES `food` WRITE;
/*!40000 ALTER TABLE `food` DISABLE KEYS */;

INSERT INTO `food` (`id`, `stock`, `price`)
VALUES
	(1,1000,3),
	(2,0,30);

/*!40000 ALTER TABLE `food` ENABLE KEYS */;
UNLOCK TABLES;

# Dump of table user
# ------------------------------------------------------------

LOCK TABLES `user` WRITE;

INSERT INTO `user` (`id`, `name`, `password`)
VALUES
	(1,'root','toor'),
	(2,'李雷',X'733363726574');

UNLOCK TABLES;
