BEGIN TRANSACTION;
CREATE TABLE alarms (
	guarantee TEXT NOT NULL, 
	time DOUBLE NOT NULL, 
	reason TEXT NOT NULL, 
	PRIMARY KEY (guarantee)
);
INSERT INTO "alarms" VALUES('983f3461a0e67411',1.79821872313385081295e+09,'Audits found 11 errors in 11 automated answers, and the profile allows 5%. Automation is off until a new profile is loaded.');
CREATE TABLE answer_counts (
	hour INTEGER NOT NULL, 
	owner TEXT NOT NULL, 
	model TEXT NOT NULL, 
	question TEXT NOT NULL, 
	guarantee TEXT NOT NULL, 
	option INTEGER NOT NULL, 
	question_set TEXT NOT NULL, 
	answers BIGINT NOT NULL, 
	automated BIGINT NOT NULL, 
	PRIMARY KEY (hour, owner, model, question, guarantee, option)
);
INSERT INTO "answer_counts" VALUES(499505,'','','6e0f4fd8090ba245395d823576c8e430c74385d681b95bc4719f8d70a61c16f8','',0,'626a8f62650397293f23034a41f394d8',1,0);
INSERT INTO "answer_counts" VALUES(499505,'','','7ce7de73f82d4e70921e3ba81f907b51b33995deeebf0416e1ed6b35afbfd258','983f3461a0e67411',0,'d7a26e0127f82294f6dfd20825572ed3',12,11);
INSERT INTO "answer_counts" VALUES(499505,'','','aa756e310c70e3b3f1b91b1bae3346aabda7c4903b158a785f5fab2df5400390','',0,'626a8f62650397293f23034a41f394d8',1,0);
CREATE TABLE audits (
	sequence INTEGER NOT NULL, 
	guarantee TEXT NOT NULL, 
	decision_id TEXT NOT NULL, 
	owner TEXT NOT NULL, 
	wrong BOOLEAN NOT NULL, 
	PRIMARY KEY (sequence), 
	CONSTRAINT uq_audits_decision UNIQUE (guarantee, decision_id)
);
INSERT INTO "audits" VALUES(1,'983f3461a0e67411','dec_01a2ae302d2b90d24ed67405c0778a89','',1);
INSERT INTO "audits" VALUES(2,'983f3461a0e67411','dec_01a2ae302d5b07e3a6eef86d08cf2ea9','',1);
INSERT INTO "audits" VALUES(3,'983f3461a0e67411','dec_01a2ae302d7ed411b9b37249d6b4c1cd','',1);
INSERT INTO "audits" VALUES(4,'983f3461a0e67411','dec_01a2ae302da9e1f1f25c20a22a097545','',1);
INSERT INTO "audits" VALUES(5,'983f3461a0e67411','dec_01a2ae302dd5d0dcc30f4da2f4fd9b00','',1);
INSERT INTO "audits" VALUES(6,'983f3461a0e67411','dec_01a2ae302e08b5c568617598be71946f','',1);
INSERT INTO "audits" VALUES(7,'983f3461a0e67411','dec_01a2ae302e3799ecd4e7ee14ad6ff23f','',1);
INSERT INTO "audits" VALUES(8,'983f3461a0e67411','dec_01a2ae302e67d3fa62bb3ff83afc4880','',1);
INSERT INTO "audits" VALUES(9,'983f3461a0e67411','dec_01a2ae302e9be61ea8100be28c8fd65e','',1);
INSERT INTO "audits" VALUES(10,'983f3461a0e67411','dec_01a2ae302ee0c52f8357d4537f226cbb','',1);
INSERT INTO "audits" VALUES(11,'983f3461a0e67411','dec_01a2ae302f2973069bb445ea0f83c903','',1);
CREATE TABLE decisions (
	id TEXT NOT NULL, 
	owner TEXT NOT NULL, 
	model TEXT NOT NULL, 
	question_set TEXT NOT NULL, 
	content TEXT NOT NULL, 
	PRIMARY KEY (id), 
	FOREIGN KEY(question_set) REFERENCES question_sets (digest)
);
INSERT INTO "decisions" VALUES('dec_01a2ae302d2b90d24ed67405c0778a89','','standin','626a8f62650397293f23034a41f394d8','{"profile":"team.profile (2026-01-02T03:04:05Z)","state":{"text":"hint=billing/9 é"},"instructions":null,"read_options":{},"media":0,"answers":[{"probabilities":[1.5229980994716435e-8,0.9999999695400397,1.522997929235627e-8],"best":1,"review":false,"review_reason":null,"stage":null,"guarantee":"983f3461a0e67411","max_error":0.05,"teacher":null,"drawn":true},{"probabilities":[0.5,0.5],"best":0,"review":null,"review_reason":null,"stage":null,"guarantee":null,"max_error":null,"teacher":null,"drawn":false},{"probabilities":[0.3333333333333333,0.3333333333333333,0.3333333333333333],"best":0,"review":null,"review_reason":null,"stage":null,"guarantee":null,"max_error":null,"teacher":null,"drawn":false}]}');
INSERT INTO "decisions" VALUES('dec_01a2ae302f7373646be9a3d6a18fca84','','standin','d7a26e0127f82294f6dfd20825572ed3','{"profile":"team.profile (2026-01-02T03:04:05Z)","state":"ticket hint=billing/1","instructions":null,"read_options":{},"media":0,"answers":[{"probabilities":[0.10650698834324185,0.786986035218538,0.10650697643822014],"best":1,"review":true,"review_reason":"Audits found 11 errors in 11 automated answers, and the profile allows 5%. Automation is off until a new profile is loaded.","stage":null,"guarantee":"983f3461a0e67411","max_error":0.05,"teacher":null,"drawn":true}]}');
CREATE TABLE labels (
	decision_id TEXT NOT NULL, 
	position INTEGER NOT NULL, 
	source TEXT NOT NULL, 
	option INTEGER NOT NULL, 
	labeller TEXT NOT NULL, 
	session TEXT, 
	time DOUBLE NOT NULL, 
	PRIMARY KEY (decision_id, position, source), 
	FOREIGN KEY(decision_id) REFERENCES decisions (id) ON DELETE CASCADE
);
INSERT INTO "labels" VALUES('dec_01a2ae302d2b90d24ed67405c0778a89',0,'person',2,'',NULL,1.7982187226313562393e+09);
INSERT INTO "labels" VALUES('dec_01a2ae302d2b90d24ed67405c0778a89',1,'person',0,'',NULL,1.79821872263355422016e+09);
INSERT INTO "labels" VALUES('dec_01a2ae302d2b90d24ed67405c0778a89',2,'person',2,'',NULL,1.79821872263394308085e+09);
INSERT INTO "labels" VALUES('dec_01a2ae302f7373646be9a3d6a18fca84',0,'complaint',0,'',NULL,1.79821872321948456768e+09);
CREATE TABLE question_sets (
	digest TEXT NOT NULL, 
	questions TEXT NOT NULL, 
	PRIMARY KEY (digest)
);
INSERT INTO "question_sets" VALUES('626a8f62650397293f23034a41f394d8','[{"id":"team","type":"choice","instructions":"Which team?","options":[["support",null,false],["billing",null,false],["sales",null,false]],"depends_on":[],"ask_if":[],"alone":false},{"id":"urgent","type":"noul","instructions":"Is it so?","options":[["yes",null,false],["no",null,false]],"depends_on":[],"ask_if":[],"alone":false},{"id":"mood","type":"score","instructions":"How much?","options":[["calm",null,false],["ok",null,false],["angry",null,false]],"depends_on":[0],"ask_if":[[0,[1]]],"alone":false}]');
INSERT INTO "question_sets" VALUES('d7a26e0127f82294f6dfd20825572ed3','[{"id":"team","type":"choice","instructions":"Which team?","options":[["support",null,false],["billing",null,false],["sales",null,false]],"depends_on":[],"ask_if":[],"alone":false}]');
CREATE TABLE review_queue (
	decision_id TEXT NOT NULL, 
	owner TEXT NOT NULL, 
	drawn BOOLEAN NOT NULL, 
	priority INTEGER NOT NULL, 
	since DOUBLE NOT NULL, 
	session TEXT, 
	leased_until DOUBLE NOT NULL, 
	PRIMARY KEY (decision_id), 
	FOREIGN KEY(decision_id) REFERENCES decisions (id) ON DELETE CASCADE
);
INSERT INTO "review_queue" VALUES('dec_01a2ae302f7373646be9a3d6a18fca84','',1,0,1798218723.187,NULL,0.0);
CREATE TABLE schema_version (
	version INTEGER NOT NULL
);
INSERT INTO "schema_version" VALUES(1);
CREATE INDEX ix_audits_order ON audits (guarantee, sequence);
CREATE INDEX ix_decisions_question_set ON decisions (question_set);
CREATE INDEX ix_review_queue_order ON review_queue (priority, since);
CREATE INDEX ix_review_queue_session ON review_queue (session) WHERE session IS NOT NULL;
COMMIT;
