BEGIN TRANSACTION;
CREATE TABLE alarms (
	guarantee TEXT NOT NULL, 
	time DOUBLE NOT NULL, 
	reason TEXT NOT NULL, 
	since DOUBLE, 
	audits INTEGER, 
	errors INTEGER, 
	bound TEXT, 
	PRIMARY KEY (guarantee)
);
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
CREATE TABLE audits (
	sequence INTEGER NOT NULL, 
	guarantee TEXT NOT NULL, 
	decision_id TEXT NOT NULL, 
	owner TEXT NOT NULL, 
	wrong BOOLEAN NOT NULL, 
	PRIMARY KEY (sequence), 
	CONSTRAINT uq_audits_decision UNIQUE (guarantee, decision_id)
);
CREATE TABLE decisions (
	id TEXT NOT NULL, 
	owner TEXT NOT NULL, 
	model TEXT NOT NULL, 
	question_set TEXT NOT NULL, 
	content TEXT NOT NULL, 
	PRIMARY KEY (id), 
	FOREIGN KEY(question_set) REFERENCES question_sets (digest)
);
INSERT INTO "decisions" VALUES('dec_01a2cf4d197024adc8abe6d71a07b288','(label)','label','97f02596b8b6abca75761292c2b7bee0','{"profile":null,"state":"ticket 200: monday bank fee credit morning charge already","instructions":null,"read_options":{},"media":0,"answers":[{"probabilities":[0.3333333333333333,0.3333333333333333,0.3333333333333333],"best":0,"review":true,"review_reason":null,"stage":"head","guarantee":null,"max_error":null,"teacher":null,"drawn":false}]}');
INSERT INTO "decisions" VALUES('dec_01a2cf4d19a40160bc7c770d68e54e60','(label)','label','97f02596b8b6abca75761292c2b7bee0','{"profile":null,"state":"ticket 106: quickly broken maybe install server failure perhaps","instructions":null,"read_options":{},"media":0,"answers":[{"probabilities":[0.3333333333333333,0.3333333333333333,0.3333333333333333],"best":0,"review":true,"review_reason":null,"stage":"head","guarantee":null,"max_error":null,"teacher":null,"drawn":false}]}');
INSERT INTO "decisions" VALUES('dec_01a2cf4d19d8b892d72f4b24b83ae1ec','(label)','label','97f02596b8b6abca75761292c2b7bee0','{"profile":null,"state":"ticket 36: deal upgrade about manager demo regarding purchase","instructions":null,"read_options":{},"media":0,"answers":[{"probabilities":[0.3333333333333333,0.3333333333333333,0.3333333333333333],"best":0,"review":true,"review_reason":null,"stage":"head","guarantee":null,"max_error":null,"teacher":null,"drawn":false}]}');
INSERT INTO "decisions" VALUES('dec_01a2cf4d19fefd501a6c42440a09ffdd','(label)','label','97f02596b8b6abca75761292c2b7bee0','{"profile":null,"state":"ticket 206: still refund yesterday manager receipt bank tax","instructions":null,"read_options":{},"media":0,"answers":[{"probabilities":[0.3333333333333333,0.3333333333333333,0.3333333333333333],"best":0,"review":true,"review_reason":null,"stage":"head","guarantee":null,"max_error":null,"teacher":null,"drawn":false}]}');
INSERT INTO "decisions" VALUES('dec_01a2cf4d1a2b937f5eaf22b2b424e25e','(label)','label','97f02596b8b6abca75761292c2b7bee0','{"profile":null,"state":"ticket 254: about colleague proposal demo purchase deal note","instructions":null,"read_options":{},"media":0,"answers":[{"probabilities":[0.3333333333333333,0.3333333333333333,0.3333333333333333],"best":0,"review":true,"review_reason":null,"stage":null,"guarantee":null,"max_error":null,"teacher":null,"drawn":true}]}');
INSERT INTO "decisions" VALUES('dec_01a2cf4d1a4f2e69b4dabb2343e75daf','(label)','label','97f02596b8b6abca75761292c2b7bee0','{"profile":null,"state":"ticket 50: deal still proposal about enterprise manager upgrade","instructions":null,"read_options":{},"media":0,"answers":[{"probabilities":[0.3333333333333333,0.3333333333333333,0.3333333333333333],"best":0,"review":true,"review_reason":null,"stage":"sample","guarantee":null,"max_error":null,"teacher":null,"drawn":false}]}');
INSERT INTO "decisions" VALUES('dec_01a2cf4d1a7650719ce4da2ac3bf4b4c','(label)','label','97f02596b8b6abca75761292c2b7bee0','{"profile":null,"state":"ticket 0: please proposal seats thanks upgrade enterprise evening","instructions":null,"read_options":{},"media":0,"answers":[{"probabilities":[0.3333333333333333,0.3333333333333333,0.3333333333333333],"best":0,"review":true,"review_reason":null,"stage":"head","guarantee":null,"max_error":null,"teacher":null,"drawn":false}]}');
INSERT INTO "decisions" VALUES('dec_01a2cf4d1aa4a5bf17e3a611ac0549dc','(label)','label','97f02596b8b6abca75761292c2b7bee0','{"profile":null,"state":"ticket 251: yesterday discount trial upgrade note quote friday","instructions":null,"read_options":{},"media":0,"answers":[{"probabilities":[0.3333333333333333,0.3333333333333333,0.3333333333333333],"best":0,"review":true,"review_reason":null,"stage":"head","guarantee":null,"max_error":null,"teacher":null,"drawn":false}]}');
INSERT INTO "decisions" VALUES('dec_01a2cf4d1ad4ba17961e6dbd20b75034','(label)','label','97f02596b8b6abca75761292c2b7bee0','{"profile":null,"state":"ticket 49: regarding soon bank maybe receipt refund debit","instructions":null,"read_options":{},"media":0,"answers":[{"probabilities":[0.3333333333333333,0.3333333333333333,0.3333333333333333],"best":0,"review":true,"review_reason":null,"stage":"head","guarantee":null,"max_error":null,"teacher":null,"drawn":false}]}');
INSERT INTO "decisions" VALUES('dec_01a2cf4d1b009ae50ab7a7f8674609fb','(label)','label','97f02596b8b6abca75761292c2b7bee0','{"profile":null,"state":"ticket 70: money invoice bank payment yesterday friday quickly","instructions":null,"read_options":{},"media":0,"answers":[{"probabilities":[0.3333333333333333,0.3333333333333333,0.3333333333333333],"best":0,"review":true,"review_reason":null,"stage":null,"guarantee":null,"max_error":null,"teacher":null,"drawn":true}]}');
INSERT INTO "decisions" VALUES('dec_01a2cf4d1b343ab64d7c94066c0eae69','(label)','label','97f02596b8b6abca75761292c2b7bee0','{"profile":null,"state":"ticket 283: bug timeout monday already broken thanks server","instructions":null,"read_options":{},"media":0,"answers":[{"probabilities":[0.3333333333333333,0.3333333333333333,0.3333333333333333],"best":0,"review":true,"review_reason":null,"stage":"head","guarantee":null,"max_error":null,"teacher":null,"drawn":false}]}');
INSERT INTO "decisions" VALUES('dec_01a2cf4d1b63b731e05b0deca3b96569','(label)','label','97f02596b8b6abca75761292c2b7bee0','{"profile":null,"state":"ticket 237: morning glitch about failure manager server error","instructions":null,"read_options":{},"media":0,"answers":[{"probabilities":[0.36361707497872847,0.5386241813123912,0.09775874370888032],"best":1,"review":true,"review_reason":null,"stage":"sample","guarantee":null,"max_error":null,"teacher":null,"drawn":false}]}');
INSERT INTO "decisions" VALUES('dec_01a2cf4d1b89cb6228e3fb32381d6613','(label)','label','97f02596b8b6abca75761292c2b7bee0','{"profile":null,"state":"ticket 198: bank fee kindly again overdue receipt note","instructions":null,"read_options":{},"media":0,"answers":[{"probabilities":[0.47532455177324107,0.45989301278307293,0.06478243544368598],"best":0,"review":true,"review_reason":null,"stage":"head","guarantee":null,"max_error":null,"teacher":null,"drawn":false}]}');
INSERT INTO "decisions" VALUES('dec_01a2cf4d1bada7c0c3b40fd5502e2f76','(label)','label','97f02596b8b6abca75761292c2b7bee0','{"profile":null,"state":"ticket 183: hello money receipt refund about manager overdue","instructions":null,"read_options":{},"media":0,"answers":[{"probabilities":[0.43018496628673114,0.4838955690904805,0.08591946462278834],"best":1,"review":true,"review_reason":null,"stage":"head","guarantee":null,"max_error":null,"teacher":null,"drawn":false}]}');
INSERT INTO "decisions" VALUES('dec_01a2cf4d1bd0e1d77f2b30ca2f50aaf3','(label)','label','97f02596b8b6abca75761292c2b7bee0','{"profile":null,"state":"ticket 10: restart another maybe glitch note install failure","instructions":null,"read_options":{},"media":0,"answers":[{"probabilities":[0.3333333333333333,0.3333333333333333,0.3333333333333333],"best":0,"review":true,"review_reason":null,"stage":null,"guarantee":null,"max_error":null,"teacher":null,"drawn":true}]}');
INSERT INTO "decisions" VALUES('dec_01a2cf4d1bf632c15e9696c5bf27fdab','(label)','label','97f02596b8b6abca75761292c2b7bee0','{"profile":null,"state":"ticket 160: already hello payment charge receipt refund friday","instructions":null,"read_options":{},"media":0,"answers":[{"probabilities":[0.46732991174469285,0.4044810709489815,0.12818901730632556],"best":0,"review":true,"review_reason":null,"stage":"head","guarantee":null,"max_error":null,"teacher":null,"drawn":false}]}');
INSERT INTO "decisions" VALUES('dec_01a2cf4d1c179790d06e8efa061a23ad','(label)','label','97f02596b8b6abca75761292c2b7bee0','{"profile":null,"state":"ticket 37: bug still maybe server restart crash week","instructions":null,"read_options":{},"media":0,"answers":[{"probabilities":[0.4109527032971653,0.4213980923723985,0.16764920433043615],"best":1,"review":true,"review_reason":null,"stage":"head","guarantee":null,"max_error":null,"teacher":null,"drawn":false}]}');
INSERT INTO "decisions" VALUES('dec_01a2cf4d1c3bab76bd835c537efce755','(label)','label','97f02596b8b6abca75761292c2b7bee0','{"profile":null,"state":"ticket 35: error failure already driver bug perhaps note","instructions":null,"read_options":{},"media":0,"answers":[{"probabilities":[0.2147493326466478,0.6712714359308168,0.11397923142253542],"best":1,"review":true,"review_reason":null,"stage":"sample","guarantee":null,"max_error":null,"teacher":null,"drawn":false}]}');
INSERT INTO "decisions" VALUES('dec_01a2cf4d1c5cffde478924c7ca0435c1','(label)','label','97f02596b8b6abca75761292c2b7bee0','{"profile":null,"state":"ticket 147: timeout broken question kindly urgent error freeze","instructions":null,"read_options":{},"media":0,"answers":[{"probabilities":[0.398341825716146,0.46844903894916795,0.13320913533468595],"best":1,"review":true,"review_reason":null,"stage":"head","guarantee":null,"max_error":null,"teacher":null,"drawn":false}]}');
INSERT INTO "decisions" VALUES('dec_01a2cf4d1c84067bf7c3103e2508f167','(label)','label','97f02596b8b6abca75761292c2b7bee0','{"profile":null,"state":"ticket 78: overdue note payment receipt invoice maybe kindly","instructions":null,"read_options":{},"media":0,"answers":[{"probabilities":[0.3333333333333333,0.3333333333333333,0.3333333333333333],"best":0,"review":true,"review_reason":null,"stage":null,"guarantee":null,"max_error":null,"teacher":null,"drawn":true}]}');
INSERT INTO "decisions" VALUES('dec_01a2cf4d1cb10586bda320590189d5dd','(label)','label','97f02596b8b6abca75761292c2b7bee0','{"profile":null,"state":"ticket 151: freeze server perhaps today evening driver crash","instructions":null,"read_options":{},"media":0,"answers":[{"probabilities":[0.4227515808785269,0.38176142639151217,0.19548699272996087],"best":0,"review":true,"review_reason":null,"stage":"head","guarantee":null,"max_error":null,"teacher":null,"drawn":false}]}');
INSERT INTO "decisions" VALUES('dec_01a2cf4d1cd8a4a3ed08f8e8a5dfe36e','(label)','label','97f02596b8b6abca75761292c2b7bee0','{"profile":null,"state":"ticket 235: soon seats friday trial reseller enterprise today","instructions":null,"read_options":{},"media":0,"answers":[{"probabilities":[0.322748710509114,0.3434732523865212,0.3337780371043649],"best":1,"review":true,"review_reason":null,"stage":"head","guarantee":null,"max_error":null,"teacher":null,"drawn":false}]}');
INSERT INTO "decisions" VALUES('dec_01a2cf4d1cf8c3786b172716c58bea3c','(label)','label','97f02596b8b6abca75761292c2b7bee0','{"profile":null,"state":"ticket 110: purchase discount yesterday maybe later demo reseller","instructions":null,"read_options":{},"media":0,"answers":[{"probabilities":[0.3956016659134386,0.34602512927407975,0.2583732048124817],"best":0,"review":true,"review_reason":null,"stage":"head","guarantee":null,"max_error":null,"teacher":null,"drawn":false}]}');
INSERT INTO "decisions" VALUES('dec_01a2cf4d1d1f2b2986125593f3368984','(label)','label','97f02596b8b6abca75761292c2b7bee0','{"profile":null,"state":"ticket 52: enterprise demo today evening purchase thanks seats","instructions":null,"read_options":{},"media":0,"answers":[{"probabilities":[0.4224361783737846,0.3604562876839118,0.21710753394230356],"best":0,"review":true,"review_reason":null,"stage":"sample","guarantee":null,"max_error":null,"teacher":null,"drawn":false}]}');
INSERT INTO "decisions" VALUES('dec_01a2cf4d1d45b8fd97de203c40e0e3b9','(label)','label','97f02596b8b6abca75761292c2b7bee0','{"profile":null,"state":"ticket 259: debit charge maybe question please money invoice","instructions":null,"read_options":{},"media":0,"answers":[{"probabilities":[0.3333333333333333,0.3333333333333333,0.3333333333333333],"best":0,"review":true,"review_reason":null,"stage":null,"guarantee":null,"max_error":null,"teacher":null,"drawn":true}]}');
INSERT INTO "decisions" VALUES('dec_01a2cf4d1d6bfb0a89981a11b314271e','(label)','label','97f02596b8b6abca75761292c2b7bee0','{"profile":null,"state":"ticket 184: reseller later already purchase perhaps quote trial","instructions":null,"read_options":{},"media":0,"answers":[{"probabilities":[0.283371852673236,0.3722408223137899,0.3443873250129741],"best":1,"review":true,"review_reason":null,"stage":"head","guarantee":null,"max_error":null,"teacher":null,"drawn":false}]}');
INSERT INTO "decisions" VALUES('dec_01a2cf4d1d900b40d17036570ba7b59b','(label)','label','97f02596b8b6abca75761292c2b7bee0','{"profile":null,"state":"ticket 39: tax debit monday again overdue payment office","instructions":null,"read_options":{},"media":0,"answers":[{"probabilities":[0.42644518817726396,0.08804808327543694,0.48550672854729904],"best":2,"review":true,"review_reason":null,"stage":"head","guarantee":null,"max_error":null,"teacher":null,"drawn":false}]}');
INSERT INTO "decisions" VALUES('dec_01a2cf4d1db7ffbfd3caa560ac528a30','(label)','label','97f02596b8b6abca75761292c2b7bee0','{"profile":null,"state":"ticket 277: charge debit fee question invoice another note","instructions":null,"read_options":{},"media":0,"answers":[{"probabilities":[0.3625577821570087,0.2978245180128615,0.3396176998301298],"best":0,"review":true,"review_reason":null,"stage":"head","guarantee":null,"max_error":null,"teacher":null,"drawn":false}]}');
INSERT INTO "decisions" VALUES('dec_01a2cf4d1ddbd8a28b9e1e34ce88baae','(label)','label','97f02596b8b6abca75761292c2b7bee0','{"profile":null,"state":"ticket 20: about soon crash monday timeout freeze restart","instructions":null,"read_options":{},"media":0,"answers":[{"probabilities":[0.4131430833418652,0.1078255024915371,0.47903141416659784],"best":2,"review":true,"review_reason":null,"stage":"head","guarantee":null,"max_error":null,"teacher":null,"drawn":false}]}');
INSERT INTO "decisions" VALUES('dec_01a2cf4d1e09cbd0ef5d8153c74afc28','(label)','label','97f02596b8b6abca75761292c2b7bee0','{"profile":null,"state":"ticket 180: refund later urgent payment tax overdue soon","instructions":null,"read_options":{},"media":0,"answers":[{"probabilities":[0.3333333333333333,0.3333333333333333,0.3333333333333333],"best":0,"review":true,"review_reason":null,"stage":null,"guarantee":null,"max_error":null,"teacher":null,"drawn":true}]}');
INSERT INTO "decisions" VALUES('dec_01a2cf4d1e33ff0ba53a9078c8d21c96','(label)','label','97f02596b8b6abca75761292c2b7bee0','{"profile":null,"state":"ticket 264: glitch today server maybe friday driver timeout","instructions":null,"read_options":{},"media":0,"answers":[{"probabilities":[0.31248231992559733,0.15086593922102,0.5366517408533826],"best":2,"review":true,"review_reason":null,"stage":"sample","guarantee":null,"max_error":null,"teacher":null,"drawn":false}]}');
CREATE TABLE fits (
	model TEXT NOT NULL, 
	question TEXT NOT NULL, 
	guarantee TEXT NOT NULL, 
	name TEXT NOT NULL, 
	provenance TEXT NOT NULL, 
	time DOUBLE NOT NULL, 
	renamed TEXT, 
	PRIMARY KEY (model, question, guarantee)
);
CREATE TABLE labelling (
	project TEXT NOT NULL, 
	dealt INTEGER NOT NULL, 
	tests TEXT NOT NULL, 
	points TEXT NOT NULL, 
	fit_flags TEXT NOT NULL
);
INSERT INTO "labelling" VALUES('{"source": "2180199d3003e7cb04a0bb4e939621d29207af93f13fb9cd8b9d946c7784954f", "questions": {"label": {"type": "choice", "criteria": {"billing": null, "sales": null, "support": null}}}, "seed": 7976703417327284064, "reserved_since": "dec_01a2cf4d0c9a", "questions_since": "dec_01a2cf4d0c9a", "file": "rows.csv", "state": ["text"]}',6,'[]','{}','{"backend": "none", "encoder": "encoder", "max_error": 0.2, "out": "labels.profile"}');
CREATE TABLE labels (
	decision_id TEXT NOT NULL, 
	position INTEGER NOT NULL, 
	source TEXT NOT NULL, 
	option INTEGER NOT NULL, 
	labeller TEXT NOT NULL, 
	session TEXT, 
	time DOUBLE NOT NULL, 
	tags TEXT, 
	new_options TEXT, 
	PRIMARY KEY (decision_id, position, source), 
	FOREIGN KEY(decision_id) REFERENCES decisions (id) ON DELETE CASCADE
);
INSERT INTO "labels" VALUES('dec_01a2cf4d197024adc8abe6d71a07b288',0,'person',0,'',':ses_ef88ac656dc8c7bc043becee',1.79877426625376415254e+09,NULL,NULL);
INSERT INTO "labels" VALUES('dec_01a2cf4d19a40160bc7c770d68e54e60',0,'person',2,'',':ses_ef88ac656dc8c7bc043becee',1.79877426631787729269e+09,NULL,NULL);
INSERT INTO "labels" VALUES('dec_01a2cf4d19d8b892d72f4b24b83ae1ec',0,'person',1,'',':ses_ef88ac656dc8c7bc043becee',1.79877426636433172227e+09,NULL,NULL);
INSERT INTO "labels" VALUES('dec_01a2cf4d19fefd501a6c42440a09ffdd',0,'person',0,'',':ses_ef88ac656dc8c7bc043becee',1.79877426640805792809e+09,NULL,NULL);
INSERT INTO "labels" VALUES('dec_01a2cf4d1a2b937f5eaf22b2b424e25e',0,'person',1,'',':ses_ef88ac656dc8c7bc043becee',1.79877426643789672848e+09,NULL,NULL);
INSERT INTO "labels" VALUES('dec_01a2cf4d1a4f2e69b4dabb2343e75daf',0,'person',1,'',':ses_ef88ac656dc8c7bc043becee',1.79877426648292732241e+09,NULL,NULL);
INSERT INTO "labels" VALUES('dec_01a2cf4d1a7650719ce4da2ac3bf4b4c',0,'person',1,'',':ses_ef88ac656dc8c7bc043becee',1.79877426652650761608e+09,NULL,NULL);
INSERT INTO "labels" VALUES('dec_01a2cf4d1aa4a5bf17e3a611ac0549dc',0,'person',1,'',':ses_ef88ac656dc8c7bc043becee',1.79877426657386875149e+09,NULL,NULL);
INSERT INTO "labels" VALUES('dec_01a2cf4d1ad4ba17961e6dbd20b75034',0,'person',0,'',':ses_ef88ac656dc8c7bc043becee',1.79877426661841130256e+09,NULL,NULL);
INSERT INTO "labels" VALUES('dec_01a2cf4d1b009ae50ab7a7f8674609fb',0,'person',0,'',':ses_ef88ac656dc8c7bc043becee',1.79877426666496658324e+09,NULL,NULL);
INSERT INTO "labels" VALUES('dec_01a2cf4d1b343ab64d7c94066c0eae69',0,'person',2,'',':ses_ef88ac656dc8c7bc043becee',1.79877426671726775176e+09,NULL,NULL);
INSERT INTO "labels" VALUES('dec_01a2cf4d1b63b731e05b0deca3b96569',0,'person',2,'',':ses_ef88ac656dc8c7bc043becee',1.79877426675264835359e+09,NULL,NULL);
INSERT INTO "labels" VALUES('dec_01a2cf4d1b89cb6228e3fb32381d6613',0,'person',0,'',':ses_ef88ac656dc8c7bc043becee',1.79877426679438376429e+09,NULL,NULL);
INSERT INTO "labels" VALUES('dec_01a2cf4d1bada7c0c3b40fd5502e2f76',0,'person',0,'',':ses_ef88ac656dc8c7bc043becee',1.79877426682752346994e+09,NULL,NULL);
INSERT INTO "labels" VALUES('dec_01a2cf4d1bd0e1d77f2b30ca2f50aaf3',0,'person',2,'',':ses_ef88ac656dc8c7bc043becee',1.79877426686755871772e+09,NULL,NULL);
INSERT INTO "labels" VALUES('dec_01a2cf4d1bf632c15e9696c5bf27fdab',0,'person',0,'',':ses_ef88ac656dc8c7bc043becee',1.79877426689944696419e+09,NULL,NULL);
INSERT INTO "labels" VALUES('dec_01a2cf4d1c179790d06e8efa061a23ad',0,'person',2,'',':ses_ef88ac656dc8c7bc043becee',1.79877426693603444099e+09,NULL,NULL);
INSERT INTO "labels" VALUES('dec_01a2cf4d1c3bab76bd835c537efce755',0,'person',2,'',':ses_ef88ac656dc8c7bc043becee',1.79877426696718692783e+09,NULL,NULL);
INSERT INTO "labels" VALUES('dec_01a2cf4d1c5cffde478924c7ca0435c1',0,'person',2,'',':ses_ef88ac656dc8c7bc043becee',1.79877426700728702542e+09,NULL,NULL);
INSERT INTO "labels" VALUES('dec_01a2cf4d1c84067bf7c3103e2508f167',0,'person',0,'',':ses_ef88ac656dc8c7bc043becee',1.79877426704355096809e+09,NULL,NULL);
INSERT INTO "labels" VALUES('dec_01a2cf4d1cb10586bda320590189d5dd',0,'person',2,'',':ses_ef88ac656dc8c7bc043becee',1.79877426708488774307e+09,NULL,NULL);
INSERT INTO "labels" VALUES('dec_01a2cf4d1cd8a4a3ed08f8e8a5dfe36e',0,'person',1,'',':ses_ef88ac656dc8c7bc043becee',1.79877426712240552899e+09,NULL,NULL);
INSERT INTO "labels" VALUES('dec_01a2cf4d1cf8c3786b172716c58bea3c',0,'person',1,'',':ses_ef88ac656dc8c7bc043becee',1.79877426716185379032e+09,NULL,NULL);
INSERT INTO "labels" VALUES('dec_01a2cf4d1d1f2b2986125593f3368984',0,'person',1,'',':ses_ef88ac656dc8c7bc043becee',1.79877426720108318323e+09,NULL,NULL);
INSERT INTO "labels" VALUES('dec_01a2cf4d1d45b8fd97de203c40e0e3b9',0,'person',0,'',':ses_ef88ac656dc8c7bc043becee',1.79877426723814249037e+09,NULL,NULL);
INSERT INTO "labels" VALUES('dec_01a2cf4d1d6bfb0a89981a11b314271e',0,'person',1,'',':ses_ef88ac656dc8c7bc043becee',1.79877426727598595614e+09,NULL,NULL);
INSERT INTO "labels" VALUES('dec_01a2cf4d1d900b40d17036570ba7b59b',0,'person',0,'',':ses_ef88ac656dc8c7bc043becee',1.79877426731662154197e+09,NULL,NULL);
INSERT INTO "labels" VALUES('dec_01a2cf4d1db7ffbfd3caa560ac528a30',0,'person',0,'',':ses_ef88ac656dc8c7bc043becee',1.79877426735119128227e+09,NULL,NULL);
INSERT INTO "labels" VALUES('dec_01a2cf4d1ddbd8a28b9e1e34ce88baae',0,'person',2,'',':ses_ef88ac656dc8c7bc043becee',1.79877426739199590679e+09,NULL,NULL);
INSERT INTO "labels" VALUES('dec_01a2cf4d1e09cbd0ef5d8153c74afc28',0,'person',0,'',':ses_ef88ac656dc8c7bc043becee',1.79877426744132018088e+09,NULL,NULL);
CREATE TABLE question_sets (
	digest TEXT NOT NULL, 
	questions TEXT NOT NULL, 
	PRIMARY KEY (digest)
);
INSERT INTO "question_sets" VALUES('97f02596b8b6abca75761292c2b7bee0','[{"id":"label","type":"choice","instructions":null,"options":[["billing",null,false],["sales",null,false],["support",null,false]],"depends_on":[],"ask_if":[],"alone":false}]');
CREATE TABLE retention (
	records_days DOUBLE, 
	labels_days DOUBLE
);
INSERT INTO "retention" VALUES(90.0,NULL);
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
INSERT INTO "review_queue" VALUES('dec_01a2cf4d1e33ff0ba53a9078c8d21c96','(label)',0,1,1798774267.443,':ses_ef88ac656dc8c7bc043becee',1.79877456744456124307e+09);
CREATE TABLE schema_version (
	version INTEGER NOT NULL
);
INSERT INTO "schema_version" VALUES(3);
CREATE TABLE teacher_queue (
	decision_id TEXT NOT NULL, 
	position INTEGER NOT NULL, 
	guarantee TEXT NOT NULL, 
	has_state BOOLEAN NOT NULL, 
	due DOUBLE NOT NULL, 
	failures INTEGER NOT NULL, 
	PRIMARY KEY (decision_id, position), 
	FOREIGN KEY(decision_id) REFERENCES decisions (id) ON DELETE CASCADE
);
CREATE INDEX ix_audits_order ON audits (guarantee, sequence);
CREATE INDEX ix_decisions_question_set ON decisions (question_set);
CREATE INDEX ix_labels_new_options ON labels (time) WHERE new_options IS NOT NULL;
CREATE INDEX ix_review_queue_session ON review_queue (session) WHERE session IS NOT NULL;
CREATE INDEX ix_review_queue_order ON review_queue (priority, since);
COMMIT;
